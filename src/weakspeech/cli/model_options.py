"""The options that say how to measure and what to learn."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from weakspeech import defaults
from weakspeech.cli.data_options import Classes, Cuts, split_classes, split_cuts
from weakspeech.cli.groups import option_group

if TYPE_CHECKING:
    from weakspeech.devices import Compute
    from weakspeech.pipeline.config import Config
    from weakspeech.pipeline.model import Model
    from weakspeech.rules.rule import Rule

Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .csv, .tsv, .xlsx or .jsonl file. By default, standard output.")
]
Encoder = Annotated[
    str,
    typer.Option(metavar="NAME", help="A Whisper or wav2vec 2.0 model, by name or folder; none for acoustics only."),
]
Language = Annotated[str | None, typer.Option(metavar="CODE", help="Such as en or it. By default, detected.")]
Seed = Annotated[int, typer.Option(min=0, help="For whatever is drawn at random.")]


def _compute(
    jobs: Annotated[int | None, typer.Option(min=1, help="Cores to use. By default, all.")] = None,
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], typer.Option(help="For the networks.")] = "auto",
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Measure on this Dask cluster.")] = None,
) -> "Compute":
    from weakspeech.devices import Compute

    return Compute(jobs, device, scheduler)


def _config(
    classes: Classes = None,
    cuts: Cuts = None,
    higher: Annotated[
        Literal["worse", "better"] | None, typer.Option(help="What a higher label means. By default, learned.")
    ] = None,
    target: Annotated[
        Literal["voice", "intelligibility", "motor"] | None,
        typer.Option(help="What the ratings are of, or what to learn without any."),
    ] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="With --cuts, weigh a rare class as a common one.")
    ] = False,
    rules: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Your own rules (.py), or a model as one. May be repeated."),
    ] = None,
    alpha: Annotated[float | None, typer.Option(help="The weak labels' weight. By default, set from the data.")] = None,
    model: Annotated[
        Literal["default", "cnn", "reliability"], typer.Option(help="The default model, or either paper's classifier.")
    ] = "default",
    from_model: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="Adapt this model: a file, voice or pronunciation.")
    ] = None,
    encoder: Encoder = defaults.ENCODER,
    language: Language = None,
    seed: Seed = 0,
) -> "Config":
    from weakspeech.pipeline.config import Config
    from weakspeech.rules.builtin import default_rules

    own_rules = [rule for file in rules or [] for rule in _rules_in(file, encoder)]
    return Config(
        classes=split_classes(classes),
        cuts=split_cuts(cuts),
        higher=higher,
        target=target,
        balanced=balanced,
        rules=[*default_rules(), *own_rules],
        alpha=alpha,
        model=model,
        from_model=_load(from_model, encoder) if from_model else None,
        encoder=encoder,
        language=language,
        seed=seed,
    )


def _rules_in(file: Path, encoder: str) -> "list[Rule]":
    from weakspeech.rules.rule import rules_in_file

    if file.suffix.lower() == ".py":
        return list(rules_in_file(file))
    return [_load(file, encoder).as_rule(file)]


def _load(file: str | Path, encoder: str) -> "Model":
    from weakspeech.pipeline.loading import load

    return load(file, encoder=encoder if Path(encoder).is_dir() else None)


takes_compute = option_group("compute", _compute)
takes_config = option_group("config", _config)
takes_rule_config = option_group("config", _config, without=("balanced", "alpha", "model", "seed"))
takes_label_config = option_group("config", _config, without=("balanced", "alpha", "model", "from_model", "seed"))
