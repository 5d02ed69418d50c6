"""`weakspeech label`, `train` and `suggest`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import weakspeech as ws
from weakspeech.cli.data_options import Per, takes_corpus
from weakspeech.cli.model_options import Output, takes_compute, takes_config, takes_label_config, takes_rule_config
from weakspeech.cli.output import check_outputs, keep_ratings, write_table
from weakspeech.suffixes import MODEL, TABLE, check_suffix

if TYPE_CHECKING:
    from weakspeech import Compute, Config, Corpus


@takes_corpus
@takes_label_config
@takes_compute
def label(corpus: "Corpus", output: Output = None, *, config: "Config", compute: "Compute") -> None:
    """Write each rule's vote and the combined weak label, and show how each rule fared."""
    check_suffix(output, TABLE)
    check_outputs([output], corpus.inputs, config.files)
    labelling = ws.label(corpus, config=config, compute=compute)
    write_table(labelling.clips, output)
    print(labelling, file=sys.stdout if output else sys.stderr)


@takes_corpus
@takes_config
@takes_compute
def train(
    corpus: "Corpus",
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    config: "Config",
    compute: "Compute",
) -> None:
    """Fit a model on trusted and weak labels."""
    check_suffix(output, MODEL)
    check_outputs([output], corpus.inputs, config.files)
    model = ws.train(corpus, config=config, compute=compute)
    model.save(output)
    print(f"{model}\nSaved to {output}.", file=sys.stderr)


@takes_corpus
@takes_rule_config
@takes_compute
def suggest(
    corpus: "Corpus",
    n: Annotated[int, typer.Option("-n", min=1, help="How many to choose.")],
    per: Annotated[Per | None, typer.Option(help="What one rating covers. By default, as the ratings so far.")] = None,
    output: Output = None,
    *,
    config: "Config",
    compute: "Compute",
) -> None:
    """Choose what to rate next, as a sheet to fill in and pass back with --ratings."""
    check_suffix(output, TABLE)
    check_outputs([output], corpus.inputs, config.files)
    keep_ratings(output)
    write_table(ws.suggest(corpus, n, per, config=config, compute=compute), output)
