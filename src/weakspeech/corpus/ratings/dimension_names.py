"""Which dimension each rating is of, where a manifest and several sheets each have their own names for them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from weakspeech.corpus.dimension import UNNAMED
from weakspeech.corpus.ratings.vocabulary import meaning
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import nearest, option, quoted
from weakspeech.errors import InputError


@dataclass(frozen=True, eq=False)
class Source:
    """A sheet, or the data's own labels."""

    name: str
    dimensions: list[str]  # as it writes them, with "" for ratings of something that it does not name
    has_ratings: bool
    is_sheet: bool = True
    lists_dimensions: bool = False  # whether it has a dimension column
    other_columns: Sequence[str] = ()  # among which a misspelt dimension may be


@dataclass(frozen=True, eq=False)
class Naming:
    dimensions: list[str]
    renames: list[dict[str, str]]  # for each source, the dimension of each of its names. One that is absent is left out
    assumptions: list[str]


def same_dimension(name: str, names: Sequence[str], *, exclude: Collection[str] = ()) -> str | None:
    """The one of `names` that is `name`, or else the only one that is a longer or shorter form of it.

    "Severity" and "CAPE-V Severity" are one dimension. `exclude` has names that are known to be other dimensions.
    """
    exact = [other for other in names if fold(other) == fold(name)]
    own = meaning(name)
    candidates = [other for other in names if own and meaning(other) and other not in exclude]
    alike = [other for other in candidates if own <= meaning(other) or meaning(other) <= own]
    found = exact or alike
    return found[0] if len(found) == 1 else None


def name_dimensions(sources: Sequence[Source], wanted: Sequence[str]) -> Naming:
    """Settle the corpus's dimensions: the `wanted` ones or, if there are none, all that the sources name."""
    dimensions = list(wanted) or _all_named(sources) or [UNNAMED]
    unnamed_is = UNNAMED if UNNAMED in dimensions else dimensions[0] if len(dimensions) == 1 and not wanted else None
    renames = [_renames(source, dimensions, unnamed_is) for source in sources]
    if wanted:
        _refuse_absent(sources, wanted, renames)

    assumptions = []
    for source, own in zip(sources, renames, strict=True):
        if source.has_ratings and "" in source.dimensions and "" not in own:
            if source.is_sheet:
                raise InputError(
                    f"{source.name} has ratings that do not say which of {quoted(dimensions)} they are of. "
                    "Name it in a dimension column, on every row."
                )
            assumptions.append(f"The labels of {source.name} are set aside, as they name none of the dimensions.")
    return Naming(dimensions, renames, assumptions)


def _all_named(sources: Sequence[Source]) -> list[str]:
    dimensions: list[str] = []
    naming = [source for source in sources if any(source.dimensions) and (source.is_sheet or source.has_ratings)]
    for source in sorted(naming or sources, key=lambda source: -len(source.dimensions)):  # the fullest gives the order
        own = [name for name in source.dimensions if name]
        dimensions += [name for name in own if same_dimension(name, dimensions, exclude=own) is None]
    is_deliberate = any(source.lists_dimensions or len(source.dimensions) > 1 for source in sources)
    if len(dimensions) > 1 and not is_deliberate:
        raise InputError(
            f"The ratings are called {quoted(dimensions)} in different tables. If these are different things, give "
            f"{option('dimensions', dimensions)}. If they are one, give their columns one name."
        )
    return dimensions


def _renames(source: Source, dimensions: list[str], unnamed_is: str | None) -> dict[str, str]:
    renames = {"": unnamed_is} if unnamed_is else {}
    for dimension in dimensions:
        if name := same_dimension(dimension, source.dimensions, exclude=[d for d in dimensions if d != dimension]):
            renames[name] = dimension
    return renames


def _refuse_absent(sources: Sequence[Source], wanted: Sequence[str], renames: list[dict[str, str]]) -> None:
    """Where nothing is rated yet, the wanted dimensions are the ones to be rated."""
    if not any(source.has_ratings for source in sources):
        return
    present = {
        own[name] for source, own in zip(sources, renames, strict=True) for name in source.dimensions if name in own
    }
    offered = list(dict.fromkeys(name or UNNAMED for source in sources for name in source.dimensions))
    columns = [column for source in sources for column in source.other_columns]
    for name in wanted:
        if name not in present:
            raise InputError(
                f'`dimensions=` names "{name}"{nearest(name, [*offered, *columns])}, but no one column, or value of '
                f"a dimension column, is called that. The ratings are of {quoted(offered)}."
            )
