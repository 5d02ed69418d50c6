"""`weakspeech measure` and `weakspeech cache`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

import weakspeech as ws
from weakspeech import defaults
from weakspeech.cli.data_options import takes_corpus
from weakspeech.cli.model_options import Encoder, Language, Output, takes_compute
from weakspeech.cli.output import check_outputs, write_table
from weakspeech.suffixes import TABLE, check_suffix

if TYPE_CHECKING:
    from weakspeech import Compute, Corpus


@takes_corpus
@takes_compute
def measure(
    corpus: "Corpus",
    output: Output = None,
    per: Annotated[Literal["clip", "word", "visit", "speaker"], typer.Option(help="What one row covers.")] = "clip",
    encoder: Encoder = defaults.ENCODER,
    language: Language = None,
    *,
    compute: "Compute",
) -> None:
    """Write a table of acoustic and recogniser measures."""
    check_suffix(output, TABLE)
    check_outputs([output], corpus.inputs)
    write_table(ws.measure(corpus, per, encoder=encoder, language=language, compute=compute), output)


def cache(clear: Annotated[bool, typer.Option("--clear", help="Delete it.")] = False) -> None:
    """Show where the cache of measures is and how large, or clear it."""
    if clear:
        ws.clear_cache()
    info = ws.cache_info()
    print(f"{info.folder}: {info.size_bytes / 1e6:,.1f} MB")
