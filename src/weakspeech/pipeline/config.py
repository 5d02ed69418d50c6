"""`Config`: every choice that training takes, frozen."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, Literal, TypeVar, get_args

import numpy as np
import pandas as pd

from weakspeech import defaults
from weakspeech.devices import LOCAL, Compute
from weakspeech.errors import InputError
from weakspeech.files import StrPath
from weakspeech.pipeline.loading import load
from weakspeech.pipeline.model import Model
from weakspeech.priors import PRIORS, Priors
from weakspeech.rules.builtin import Target, default_rules
from weakspeech.rules.rule import Higher, Rule
from weakspeech.rules.votes import check_rules

Kind = Literal["default", "cnn", "reliability"]
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Config:
    """The options of `train`, `label`, `suggest`, `evaluate` and `review`. docs/python.md describes each."""

    classes: Sequence[str] = ()
    cuts: Sequence[float] = ()
    scale: Any = None  # the ratings' range, as `read` takes it
    higher: Higher | None = None
    target: Target | None = None
    balanced: bool = False
    rules: Sequence[Rule] = field(default_factory=default_rules)
    alpha: float | None = None
    model: Kind = "default"
    from_model: Model | None = None  # a path or a ready model's name is loaded
    encoder: str = defaults.ENCODER
    language: str | None = None
    reliability: bool = True
    seed: int = 0
    priors: Priors = PRIORS
    compute: Compute = LOCAL

    def __post_init__(self) -> None:
        _check_choice("higher", self.higher, (None, *get_args(Higher)))
        _check_choice("target", self.target, (None, *get_args(Target)))
        _check_choice("model", self.model, get_args(Kind))
        for name in ("classes", "cuts", "rules"):
            object.__setattr__(self, name, _in_order(name, getattr(self, name)))
        check_rules(self.rules)
        if not all(isinstance(cut, Real) for cut in self.cuts):
            raise InputError(f"cuts takes numbers, as in `cuts=[30, 60]`. It has {list(self.cuts)}.")
        if not isinstance(self.encoder, str | os.PathLike):
            raise InputError('encoder takes a name or a folder. For acoustic measures only, give `encoder="none"`.')
        object.__setattr__(self, "encoder", os.fspath(self.encoder))
        if not isinstance(self.from_model, Model | None):
            folder = self.encoder if os.path.isdir(self.encoder) else None
            object.__setattr__(self, "from_model", load(self.from_model, encoder=folder))
        if self.alpha is not None and not (isinstance(self.alpha, Real) and 0 <= self.alpha < np.inf):
            raise InputError(f"`alpha=` must be a number of 0 or more. It is {self.alpha!r}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"`seed=` must be a whole number of 0 or more. It is {self.seed!r}.")
        for name, kind in (("language", str | None), ("priors", Priors), ("compute", Compute)):
            if not isinstance(value := getattr(self, name), kind):
                raise InputError(f"{name} takes a {getattr(kind, '__name__', 'str')}. It is {value!r}.")

    @property
    def rules_in_use(self) -> Sequence[Rule]:
        """An alpha of 0 gives weak labels no weight, so no rule is even asked."""
        return () if self.alpha == 0 else self.rules

    @property
    def files(self) -> set[str]:
        """The files that the options came from, which no output may replace."""
        sources = [*self.rules, self.from_model]
        return {source.file for source in sources if source and source.file}


def takes_config(function: Callable[..., Result]) -> Callable[..., Result]:
    """Let callers name the fields of a function's `config` one by one, as in `train(corpus, alpha=0)`."""
    signature = inspect.signature(function)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != "config"]
    whole = inspect.Parameter("config", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Config | None)
    options = {
        name: option.replace(kind=option.KEYWORD_ONLY)
        for name, option in inspect.signature(Config).parameters.items()
        if name not in signature.parameters
    }
    options["from_model"] = options["from_model"].replace(annotation=Model | StrPath | None)

    @functools.wraps(function)
    def call(*arguments: Any, config: Config | None = None, **named: Any) -> Result:
        changes = {name: named.pop(name) for name in options if name in named}
        return function(*arguments, **named, config=replace(config or Config(), **changes))

    call.__signature__ = signature.replace(parameters=[*own, whole, *options.values()])  # type: ignore[attr-defined]
    return call


def _check_choice(name: str, value: Any, choices: tuple[str | None, ...]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f'`{name}=` is "{value}". Use {" or ".join(filter(None, choices))}.')


def _in_order(name: str, value: Any) -> tuple[Any, ...]:
    """A set has no order, and a text is one thing."""
    if value is None:
        return ()
    if isinstance(value, str) or not isinstance(value, Sequence | np.ndarray | pd.Index | pd.Series):
        raise InputError(f"{name} takes a list, in order, as in {name}=[...]. It is a {type(value).__name__}.")
    return tuple(value)
