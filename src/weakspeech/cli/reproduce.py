"""`weakspeech reproduce`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import weakspeech as ws
from weakspeech.cli.data_options import Classes, Cuts, split_classes, split_cuts, takes_corpus
from weakspeech.cli.model_options import Seed, takes_compute
from weakspeech.cli.output import check_outputs
from weakspeech.errors import InputError

if TYPE_CHECKING:
    from weakspeech import Compute, Corpus
    from weakspeech.reproduce.results import Reproduction

Table = Annotated[Path, typer.Option("--output", "-o", help="The table to write. The plot goes beside it, as .png.")]

reproduce = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Make each paper's table on your corpus.")


@reproduce.command()
@takes_corpus
@takes_compute
def wss(
    corpus: "Corpus",
    weak: Annotated[
        str | None, typer.Option(metavar="DATA2", help="Recordings for the rule to label. By default, some of DATA's.")
    ] = None,
    output: Table = Path("reproduce-wss.csv"),
    classes: Classes = None,
    cuts: Cuts = None,
    alphas: Annotated[
        str | None, typer.Option(metavar="NUMBERS", help="Such as 0.1,1,10. By default, the paper's 13.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="2 epochs and 2 alphas, to see that it runs.")] = False,
    seed: Seed = 0,
    *,
    compute: "Compute",
) -> None:
    """Weak speech supervision: Table I and Figure 2, on seen and unseen speakers."""
    weak_corpus = None if weak is None else ws.read(weak)
    _check_output(output, corpus, weak_corpus)
    result = ws.reproduce_wss(
        corpus,
        weak_corpus,
        classes=split_classes(classes),
        cuts=split_cuts(cuts),
        alphas=_split_alphas(alphas),
        quick=quick,
        seed=seed,
        compute=compute,
    )
    _save_and_print(result, output)


@reproduce.command()
@takes_corpus
@takes_compute
def reliability(
    corpus: "Corpus",
    output: Table = Path("reproduce-reliability.csv"),
    classes: Classes = None,
    cuts: Cuts = None,
    quick: Annotated[bool, typer.Option("--quick", help="2 folds, and one start of each fit.")] = False,
    seed: Seed = 0,
    *,
    compute: "Compute",
) -> None:
    """The reliability-aware model: each feature family and their fusion, on unseen speakers."""
    _check_output(output, corpus)
    result = ws.reproduce_reliability(
        corpus, classes=split_classes(classes), cuts=split_cuts(cuts), quick=quick, seed=seed, compute=compute
    )
    _save_and_print(result, output)


def _split_alphas(alphas: str | None) -> list[float]:
    try:
        return [float(alpha) for alpha in split_classes(alphas)]
    except ValueError as error:
        raise InputError(f'--alphas needs numbers with commas between, as in 0.1,1. It has "{alphas}".') from error


def _check_output(output: Path, *corpora: "Corpus | None") -> None:
    from weakspeech.reproduce.results import plot_path

    check_outputs([output, plot_path(output)], *(corpus.inputs for corpus in corpora if corpus is not None))


def _save_and_print(result: "Reproduction", output: Path) -> None:
    from weakspeech.reproduce.results import plot_path

    result.save(output)
    print(result)
    print(f"Saved to {output} and {plot_path(output)}.", file=sys.stderr)
