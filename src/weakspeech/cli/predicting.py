"""`weakspeech predict` and `weakspeech info`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import weakspeech as ws
from weakspeech.cli.data_options import Per, takes_corpus
from weakspeech.cli.flags import as_flags
from weakspeech.cli.model_options import takes_compute
from weakspeech.cli.output import check_outputs, write_table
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
            help="A .csv, .tsv, .xlsx or .jsonl file, or an .html page that shows each speaker's visits and measures. "
            "By default, standard output.",
        ),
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
    loaded = ws.load(model, encoder=encoder)
    if output and output.suffix.lower() in (".html", ".htm"):
        ws.explain(loaded, corpus, compute=compute).save(output)
    else:
        table = loaded.predict(corpus, per, compute=compute)
        write_table(table.assign(note=table.note.map(as_flags)), output)


def info(model: ModelFile) -> None:
    """Show a model's scale, direction, tasks, language, cohort and settings."""
    print(ws.load(model))
