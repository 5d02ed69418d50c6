"""`weakspeech check`."""

import functools
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from weakspeech.cli.data_options import Classes, Cuts, read_data, split_classes, split_cuts
from weakspeech.cli.flags import as_flags
from weakspeech.cli.groups import option_group
from weakspeech.cli.output import check_outputs
from weakspeech.suffixes import TABLE, check_suffix

if TYPE_CHECKING:
    from weakspeech.corpus.corpus import Corpus


@functools.wraps(read_data)
def _read_quietly(**options: Any) -> "Corpus":
    """The report lists all that the reader noticed, so the log need not."""
    from weakspeech.corpus.read import NOTES_LOGGER

    logger = logging.getLogger(NOTES_LOGGER)
    logger.disabled = True
    try:
        return read_data(**options)
    finally:
        logger.disabled = False


@option_group("corpus", _read_quietly)
def check(
    corpus: "Corpus",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the clean manifest here.")] = None,
    classes: Classes = None,
    cuts: Cuts = None,
) -> None:
    """Say what was understood, and list every problem, before anything slow."""
    from weakspeech import checking
    from weakspeech.corpus.saving import clean_manifest, protect_ratings

    check_suffix(output, TABLE)
    check_outputs([output], corpus.inputs)
    if output:
        protect_ratings(output, clean_manifest(corpus, output))
    result = checking.check(corpus, classes=split_classes(classes), cuts=split_cuts(cuts))
    try:  # a closed pipe must not cost the manifest
        if output:
            result.save(output)
    finally:
        print(as_flags(str(result)))
    if result.errors:
        raise typer.Exit(2)
