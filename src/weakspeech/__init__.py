"""Severity and intelligibility models from many recordings and few expert ratings."""

from importlib import import_module
from inspect import isfunction
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that a command imports only what it needs.
_HOMES = {
    "Clip": "rules.rule",
    "Compute": "devices",
    "Config": "pipeline.config",
    "Corpus": "corpus.corpus",
    "Evaluation": "report.evaluation",
    "Features": "features.features",
    "InputError": "errors",
    "LabelModel": "rules.label_model",
    "Model": "pipeline.model",
    "Priors": "priors",
    "ReliabilityAwareClassifier": "estimators.reliability.classifier",
    "Rule": "rules.rule",
    "WeaklySupervisedRegressor": "estimators.regressor",
    "cache_info": "features.cache",
    "check": "checking",
    "clear_cache": "features.cache",
    "default_rules": "rules.builtin",
    "demo": "demonstration",
    "energy_rule": "rules.energy",
    "evaluate": "report.evaluation",
    "explain": "report.scores",
    "extract_features": "features.features",
    "from_arrays": "corpus.arrays",
    "label": "pipeline.label",
    "load": "pipeline.loading",
    "measure": "pipeline.measure",
    "read": "corpus.read",
    "reproduce_reliability": "reproduce.reliability",
    "reproduce_wss": "reproduce.wss",
    "review": "reviewing.serve",
    "rule": "rules.rule",
    "segment": "features.segmentation.manifest",
    "suggest": "pipeline.suggest",
    "train": "pipeline.train",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from weakspeech.checking import check as check
    from weakspeech.corpus.arrays import from_arrays as from_arrays
    from weakspeech.corpus.corpus import Corpus as Corpus
    from weakspeech.corpus.read import read as read
    from weakspeech.demonstration import demo as demo
    from weakspeech.devices import Compute as Compute
    from weakspeech.errors import InputError as InputError
    from weakspeech.estimators.regressor import WeaklySupervisedRegressor as WeaklySupervisedRegressor
    from weakspeech.estimators.reliability.classifier import ReliabilityAwareClassifier as ReliabilityAwareClassifier
    from weakspeech.features.cache import cache_info as cache_info
    from weakspeech.features.cache import clear_cache as clear_cache
    from weakspeech.features.features import Features as Features
    from weakspeech.features.features import extract_features as extract_features
    from weakspeech.features.segmentation.manifest import segment as segment
    from weakspeech.pipeline.config import Config as Config
    from weakspeech.pipeline.label import label as label
    from weakspeech.pipeline.loading import load as load
    from weakspeech.pipeline.measure import measure as measure
    from weakspeech.pipeline.model import Model as Model
    from weakspeech.pipeline.suggest import suggest as suggest
    from weakspeech.pipeline.train import train as train
    from weakspeech.priors import Priors as Priors
    from weakspeech.report.evaluation import Evaluation as Evaluation
    from weakspeech.report.evaluation import evaluate as evaluate
    from weakspeech.report.scores import explain as explain
    from weakspeech.reproduce.reliability import reproduce_reliability as reproduce_reliability
    from weakspeech.reproduce.wss import reproduce_wss as reproduce_wss
    from weakspeech.reviewing.serve import review as review
    from weakspeech.rules.builtin import default_rules as default_rules
    from weakspeech.rules.energy import energy_rule as energy_rule
    from weakspeech.rules.label_model import LabelModel as LabelModel
    from weakspeech.rules.rule import Clip as Clip
    from weakspeech.rules.rule import Rule as Rule
    from weakspeech.rules.rule import rule as rule


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'weakspeech' has no attribute '{name}'")
    from weakspeech.calls import checks_arguments

    public = getattr(import_module(f"weakspeech.{_HOMES[name]}"), name)
    if isfunction(public):
        public = checks_arguments(public)
        public.__module__ = __name__  # where pickle will find it
    globals()[name] = public
    return public


def __dir__() -> list[str]:
    return __all__
