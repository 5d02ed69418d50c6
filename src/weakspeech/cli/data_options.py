"""The arguments that say what to read, shared by every command that takes DATA."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from weakspeech.cli.groups import option_group
from weakspeech.errors import InputError

if TYPE_CHECKING:
    from weakspeech.corpus.corpus import Corpus

Per = Literal["clip", "visit", "speaker"]
Data = Annotated[
    list[str], typer.Argument(metavar="DATA...", help="Manifests, folders of recordings, corpora or audio files.")
]
Ratings = Annotated[
    list[str] | None, typer.Option("--ratings", metavar="SHEET", help="A wide or long rating sheet. May be repeated.")
]
Pattern = Annotated[
    str | None,
    typer.Option("--pattern", metavar="PATTERN", help='Fields in each path, as in "{speaker}/{task}_*.wav".'),
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=HEADER", help="Which column is which: label=Severity. May be repeated."),
]
RatedPer = Annotated[
    Per | None, typer.Option("--rated-per", help="What one rating covers. By default, found from the labels.")
]
Tier = Annotated[
    str | None, typer.Option("--tier", metavar="NAME", help="Cut each recording by this tier of its TextGrid.")
]
Dimensions = Annotated[
    str | None,
    typer.Option("--dimensions", metavar="NAMES", help="The rated dimensions to use, as in roughness,breathiness."),
]
Ranges = Annotated[
    list[str] | None,
    typer.Option(
        "--scale",
        metavar="[NAME=]LOW,HIGH[,STEP]",
        help="The ratings' range, as in 0,100, or one dimension's, as in grade=0,3. May be repeated.",
    ),
]
Visits = Annotated[
    str | None,
    typer.Option("--visits", metavar="NAMES", help="The visits in time order, where names and dates do not give it."),
]
Classes = Annotated[
    str | None, typer.Option("--classes", metavar="NAMES", help="The classes in order, as in mild,moderate,severe.")
]
Cuts = Annotated[
    str | None, typer.Option("--cuts", metavar="NUMBERS", help="Where numeric ratings divide into classes: 30,60.")
]


def split_classes(classes: str | None) -> list[str]:
    return classes.split(",") if classes else []


def split_cuts(cuts: str | None) -> list[float]:
    try:
        return [float(cut) for cut in split_classes(cuts)]
    except ValueError as error:
        raise InputError(f'--cuts needs numbers with commas between, as in 30,60. It has "{cuts}".') from error


def split_ranges(scale: list[str] | None) -> dict[str, list[float]] | None:
    """Each dimension's range, under "" for all that are not named."""
    ranges = {}
    for setting in scale or []:
        name, _, numbers = setting.rpartition("=")
        try:
            ranges[name.strip()] = [float(number) for number in numbers.split(",")]
        except ValueError as error:
            raise InputError(f'--scale needs numbers with commas between, as in 0,100. It has "{setting}".') from error
    return ranges or None


def read_data(
    data: Data,
    ratings: Ratings = None,
    pattern: Pattern = None,
    column: Columns = None,
    rated_per: RatedPer = None,
    tier: Tier = None,
    dimensions: Dimensions = None,
    scale: Ranges = None,
    visits: Visits = None,
) -> "Corpus":
    from weakspeech.corpus.read import read

    columns = {}
    for setting in column or []:
        role, equals, header = setting.partition("=")
        if not equals:
            raise InputError(f'--column needs a role and a header, as in --column label=Severity. It has "{setting}".')
        columns[role.strip().lower()] = header.strip()
    return read(
        *data,
        ratings=ratings,
        pattern=pattern,
        columns=columns,
        rated_per=rated_per,
        tier=tier,
        dimensions=dimensions.split(",") if dimensions else None,
        scale=split_ranges(scale),
        visits=visits.split(",") if visits else None,
    )


takes_corpus = option_group("corpus", read_data)
