"""`weakspeech segment`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import weakspeech as ws
from weakspeech.cli.data_options import takes_corpus
from weakspeech.cli.model_options import Output, takes_compute
from weakspeech.cli.output import check_outputs, write_table

if TYPE_CHECKING:
    from weakspeech import Compute, Corpus

TextGrids = Annotated[
    Path | None, typer.Option("--textgrids", metavar="DIR", help="Also write a Praat TextGrid of each recording here.")
]


@takes_corpus
@takes_compute
def segment(corpus: "Corpus", output: Output = None, textgrids: TextGrids = None, *, compute: "Compute") -> None:
    """List each recording's vowels, speech, repetitions and other voices."""
    check_outputs([output], corpus.inputs)
    table = ws.segment(corpus, output=output, textgrids=textgrids, compute=compute)
    if not output:
        write_table(table, None)
