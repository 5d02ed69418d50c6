"""A mistaken call of a public function is an `InputError` at once, and not a traceback from deep inside."""

import functools
import inspect
import os
from collections.abc import Callable
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np

from weakspeech.corpus.wording import nearest
from weakspeech.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# For a plain annotation, the types that serve for it and how a message calls them.
PLAIN_TYPES: dict[Any, tuple[tuple[type, ...], str]] = {
    int: ((Integral,), "a whole number"),
    float: ((Real,), "a number"),
    bool: ((Integral, np.bool_), "True or False"),
    str: ((str, os.PathLike), "text"),
    os.PathLike: ((os.PathLike,), "a path"),
    NoneType: ((NoneType,), "None"),
}


def checks_arguments(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function, refusing an unknown option, and a value that is not of its parameter's annotated type.

    Only plain types and this package's classes are checked. The function itself checks lists and tables.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*positional: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            given = signature.bind(*positional, **named).arguments
        except TypeError as error:
            unknown = [name for name in named if name not in signature.parameters]
            if unknown:
                hint = nearest(unknown[0], list(signature.parameters))
                raise InputError(f'{function.__name__} has no option "{unknown[0]}"{hint}.') from None
            names = [name for name in signature.parameters if name != "self"]
            raise InputError(f"{function.__name__}({', '.join(names)}): {error}.") from None
        for name, value in given.items():
            parameter = signature.parameters[name]
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                _check_value(name, value, parameter.annotation)
        return function(*positional, **named)

    return call


def _check_value(name: str, value: object, annotation: Any) -> None:
    alternatives = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    descriptions = []
    for alternative in alternatives:
        kind = get_origin(alternative) or alternative
        if kind is Literal:  # the function knows best what to say of another word
            fits = isinstance(value, str)
            descriptions += [f'"{choice}"' for choice in get_args(alternative)]
        elif kind in PLAIN_TYPES:
            types, description = PLAIN_TYPES[kind]
            fits = isinstance(value, types)
            descriptions.append(description)
        elif isinstance(kind, type) and kind.__module__.startswith("weakspeech."):
            fits = isinstance(value, kind)
            descriptions.append(f"a {kind.__name__}")
        else:
            return
        if fits:
            return
    shown = repr(value) if isinstance(value, str | Real | NoneType) else f"of type {type(value).__name__}"
    raise InputError(f"`{name}=` takes {' or '.join(descriptions)}. It is {shown}.")
