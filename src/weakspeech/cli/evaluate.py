"""`weakspeech evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import weakspeech as ws
from weakspeech.cli.data_options import Per, read_data, takes_corpus
from weakspeech.cli.flags import as_flags
from weakspeech.cli.model_options import takes_compute, takes_config
from weakspeech.cli.output import check_outputs, write_table
from weakspeech.errors import InputError
from weakspeech.suffixes import JSON, PAGE, TABLE, check_suffix

if TYPE_CHECKING:
    from weakspeech import Compute, Config, Corpus


@takes_corpus
@takes_config
@takes_compute
def evaluate(
    context: typer.Context,
    corpus: "Corpus",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The HTML report to write.")] = None,
    json: Annotated[Path | None, typer.Option(help="Write every figure here.")] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Write each clip's score here, by a model that never heard its speaker.")
    ] = None,
    per: Annotated[
        Per | None, typer.Option(help="Make each row of --predictions one such unit, with its rating and its fold.")
    ] = None,
    test: Annotated[
        list[str] | None,
        typer.Option(metavar="DATA", help="Test on this set, read as DATA is, and train on all of DATA."),
    ] = None,
    test_ratings: Annotated[
        list[str] | None, typer.Option(metavar="SHEET", help="A rating sheet for the set of --test.")
    ] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="Hold out whole groups, such as sites.")] = None,
    curves: Annotated[bool, typer.Option(help="Fit the learning curve and the sweep of alpha.")] = True,
    *,
    config: "Config",
    compute: "Compute",
) -> None:
    """Measure accuracy on unseen speakers, with baselines and audits."""
    held_out = None
    if test_ratings and not test:
        raise InputError("--test-ratings rates the set that --test names. Give that too, or use --ratings.")
    if test:
        alike = {
            name: context.params[name]
            for name in ("pattern", "column", "rated_per", "tier", "dimensions", "scale", "visits")
        }
        try:
            held_out = read_data(test, test_ratings, **alike)
        except InputError as error:
            raise InputError(f"In the set of --test, which is read with the same options as DATA: {error}") from error
        if not held_out.rated.any():
            raise InputError(f"{held_out.name} has no ratings to test on. Fill in its labels, or give --test-ratings.")
    check_suffix(output, PAGE)
    check_suffix(json, JSON)
    check_suffix(predictions, TABLE)
    check_outputs([output, json, predictions], corpus.inputs, config.files, held_out.inputs if held_out else ())
    evaluation = ws.evaluate(corpus, test=held_out, group=group, curves=curves, per=per, config=config, compute=compute)
    try:  # a closed pipe must not cost the files, nor a locked file the summary
        if json:
            evaluation.save_json(json)
        if predictions:
            write_table(evaluation.predictions, predictions)
        if output:
            evaluation.save(output)
    finally:
        print(as_flags(str(evaluation)))
    if output:
        print(f"The report is in {output}.", file=sys.stderr)
