"""`weakspeech predict` and `weakspeech info`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import weakspeech as ws
from weakspeech.cli.data_options import Per, takes_corpus
from weakspeech.cli.flags import as_flags
from weakspeech.cli.model_options import takes_compute
from weakspeech.cli.output import check_outputs, write_table
from weakspeech.errors import InputError
from weakspeech.suffixes import PAGE, TABLE, check_suffix

if TYPE_CHECKING:
    from weakspeech import Compute, Corpus

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `train` wrote.")]


@takes_corpus
@takes_compute
def predict(
    model: ModelFile,
    corpus: "Corpus",
    per: Annotated[Per, typer.Option(help="What one row covers.")] = "clip",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .csv, .tsv, .xlsx or .jsonl file, or an .html page of who changed, with a page for each patient. "
            "By default, standard output.",
        ),
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="On the page, also give the mean change of each of its groups.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="The model's encoder, where it is in a folder.")
    ] = None,
    *,
    compute: "Compute",
) -> None:
    """Score new recordings."""
    check_suffix(output, TABLE, PAGE)
    check_outputs([output], corpus.inputs, [model])
    is_page = output is not None and output.suffix.lower() in PAGE.suffixes
    if group is not None and not is_page:
        raise InputError("--group divides the mean change on the scores page. Give -o a name that ends in .html.")
    loaded = ws.load(model, encoder=encoder)
    if output and is_page:
        ws.explain(loaded, corpus, group=group, compute=compute).save(output)
    else:
        table = loaded.predict(corpus, per, compute=compute)
        write_table(table.assign(note=table.note.map(as_flags)), output)


def info(model: ModelFile) -> None:
    """Show a model's scale, direction, tasks, language, cohort and settings."""
    print(ws.load(model))
