"""Which columns of a table hold ratings, by whom and of what.

A column counts as ratings only where its header, or the user, says so. Anything less clear is a question.
"""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from weakspeech.corpus.dimension import UNNAMED
from weakspeech.corpus.ratings.vocabulary import (
    DIMENSION_WORDS,
    OCCASION_WORDS,
    Header,
    dimension_name,
    has_word,
    meaning,
    parse_header,
)
from weakspeech.corpus.tables.columns import BOOKKEEPING, SPELLINGS, choice, is_model_output, key, named
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.values import BLANKS, fold, to_number
from weakspeech.corpus.wording import option, quoted
from weakspeech.errors import InputError

# A column such as "Rater Ann" must follow the other raters' this well. Real raters' r is about twice as high.
LEAST_AGREEMENT = 0.4
FEWEST_TO_COMPARE = 5


class RatingColumn(NamedTuple):
    column: str
    rater: str = ""  # "" where a rater column, or the sheet itself, stands for the rater
    dimension: str = ""  # "" where the header names none


def find_rating_columns(table: Table, dimensions: Sequence[str] = ()) -> list[RatingColumn]:
    """The columns whose headers say that they hold ratings: of the wanted `dimensions`, if the headers name any."""
    headers = candidate_headers(table)
    listed = named([header.text for header in headers], table.chosen.get("label", ""))
    if listed:
        headers = [header for header in headers if header.text in listed]
    if found := columns_of_dimensions(table.name, headers, dimensions):
        return found
    if not dimensions and not listed and (suggested := _suggested_dimensions(table, headers)):
        return suggested
    if len(listed) > 1:
        return _listed_raters(table, headers)
    if table.chosen.get("label") == "":
        return []
    label = [RatingColumn("label", "", name_of_label(table.headers["label"]))] if "label" in table else []
    if listed or is_model_output(table.headers.values()) or (label and key(table.headers["label"]) == "label"):
        return label

    raters = [header for header in headers if header.rater and not header.is_aside and "rater" not in table]
    overall = [header for header in headers if not header.rater and key(header.text) in SPELLINGS["label"]]
    if len(overall) > 1 and not raters:
        raise ask_which(table, [header.text for header in overall])
    if overall and len(raters) > 1:
        raise InputError(
            f"{table.name} has both a column of ratings and a column for each rater. Choose: "
            f"{choice('label', [overall[0].text])} or {choice('label', [header.text for header in raters])}"
        )
    return _rater_columns(table, raters) if raters and not overall else label


def candidate_headers(table: Table) -> list[Header]:
    """The columns that have no other job."""
    columns = [column for column in table.cells if column == "label" or column not in {*SPELLINGS, *BOOKKEEPING}]
    return [parse_header(column, table.headers.get(column, column)) for column in columns]


def ask_which(table: Table, headers: Sequence[str]) -> InputError:
    """The question for columns that could be one rating among other things, several raters or several dimensions."""
    message = (
        f"{table.name}: the columns {quoted(headers)} could each be the label. Choose: {choice('label', headers[:1])}"
    )
    if len(headers) > 1:
        message += f". If each is a dimension that was rated: {option('dimensions', headers[:12])}"
    if len(headers) > 1 and "rater" not in table and not _are_dimensions(headers):
        message += f". If each is a rater: {choice('label', headers[:12])}"
    return InputError(message)


def columns_of_dimensions(source: str, headers: Sequence[Header], dimensions: Sequence[str]) -> list[RatingColumn]:
    """The columns whose headers name a wanted dimension, with or without a rater."""
    matches: dict[str, list[Header]] = {name: [] for name in dimensions}
    for header in headers:
        exact = [name for name in dimensions if fold(name) == fold(header.text)]
        within = [name for name in dimensions if meaning(name) and meaning(name) <= meaning(header.qualifier)]
        if exact or (within and not header.is_aside):
            most_specific = max(exact or within, key=lambda name: len(meaning(name)))
            matches[most_specific].append(header)

    columns = []
    for name, own in matches.items():
        if len(own) > 1:
            raters = _raters_of_dimension(source, name, own, matches)
            columns += [RatingColumn(header.column, rater, name) for header, rater in raters.items()]
        elif own:
            columns.append(RatingColumn(own[0].column, own[0].rater, "" if name == UNNAMED else name))
    return columns


def _raters_of_dimension(
    source: str, name: str, headers: list[Header], matches: dict[str, list[Header]]
) -> dict[Header, str]:
    """The rater of each column, where several headers name one dimension."""

    def remainders(dimension: str) -> list[frozenset[str]]:
        return [meaning(header.qualifier) - meaning(dimension) for header in matches[dimension]]

    rests = remainders(name)
    has_rater = [bool(header.rater) for header in headers]
    if all(has_rater) and len(set(rests)) == 1:
        return {header: header.rater for header in headers}
    if not any(has_rater) and rests.count(frozenset()) == 1:  # "pitch" itself, beside "pitch variability"
        return {headers[rests.index(frozenset())]: ""}
    is_crossed = len(matches) > 1 and all(set(remainders(other)) == set(rests) for other in matches)
    are_names = all(rest and not rest & OCCASION_WORDS and not any(map(str.isdigit, rest)) for rest in rests)
    if not any(has_rater) and is_crossed and are_names:  # "Ann strain" and "Bo strain", "Ann pitch" and "Bo pitch"
        return {header: " ".join(sorted(rest)).title() for header, rest in zip(headers, rests, strict=True)}
    raise InputError(
        f'{source}: the columns {quoted(header.text for header in headers)} all name "{name}", but are not clearly '
        f'one for each rater, as "Rater 1 {name}" would be. Give each visit a row of its own, or name the ones to '
        f"use: {choice('label', [headers[0].text])}"
    )


def _suggested_dimensions(table: Table, headers: list[Header]) -> list[RatingColumn]:
    """The columns after `reason` in a sheet of `suggest`, which has one for each dimension."""
    if "unit" not in table or "reason" not in table:
        return []
    columns = list(table.cells)
    after_reason = columns[columns.index("reason") + 1 :]
    added = [header for header in headers if header.column in after_reason and not header.is_aside]
    if len(added) < 2 or any(header.rater or not _known_dimension(header.text) for header in added):
        return []
    return [RatingColumn(header.column, "", header.text) for header in added]


def _listed_raters(table: Table, headers: list[Header]) -> list[RatingColumn]:
    """The columns that the user has listed as raters."""
    qualifiers = list(dict.fromkeys(header.qualifier for header in headers))
    if _are_dimensions(qualifiers):
        raise InputError(
            f"{table.name}: {quoted(qualifiers)} are different things to rate, and cannot be averaged as raters. "
            f"Give {option('dimensions', qualifiers)}"
        )
    shared = qualifiers[0] if len(qualifiers) == 1 else ""
    return [RatingColumn(header.column, header.rater or header.text, _known_dimension(shared)) for header in headers]


def _rater_columns(table: Table, headers: list[Header]) -> list[RatingColumn]:
    """Columns that each name a rater: of one dimension, or crossed with several."""
    doubtful = _doubtful_raters(table, headers)
    qualifiers = list({fold(header.qualifier): header.qualifier for header in headers}.values())

    if not doubtful and (len(qualifiers) == 1 or _are_rater_names(table, headers)):
        shared = qualifiers[0] if len(qualifiers) == 1 else ""
        return [RatingColumn(header.column, header.rater, _known_dimension(shared)) for header in headers]
    if not doubtful and all(map(_known_dimension, qualifiers)) and _are_dimensions(qualifiers):
        return [RatingColumn(header.column, header.rater, header.qualifier) for header in headers]

    doubtful = doubtful or [header for header in headers if header.qualifier]
    sure = [header.text for header in headers if header not in doubtful]
    if sure:
        raise InputError(
            f"{table.name}: {quoted(sure, 3)} hold ratings, and it is not clear whether "
            f"{quoted(header.text for header in doubtful)} do. List those that do, as in {choice('label', sure)}"
        )
    first_kind = [header.text for header in headers if fold(header.qualifier) == fold(qualifiers[0])]
    message = f"{table.name}: the columns {quoted(header.text for header in headers)} may not all rate one thing."
    if any(has_word(qualifier, OCCASION_WORDS) for qualifier in qualifiers):
        message += " Give each visit or task a row of its own, with a visit or task column."
    elif len(qualifiers) > 1:
        message += f" If they cross raters with dimensions, give {option('dimensions', qualifiers)}."
    raise InputError(f"{message} To use some as raters of one thing, list them: {choice('label', first_kind)}")


def _doubtful_raters(table: Table, headers: list[Header]) -> list[Header]:
    """The columns that may be no rater's, or on another scale.

    "Rater 1" is surely a rater, and so is "Rater A" among its like. "Rater Ann" is shaped like "Rater age".
    """
    doubtful = []
    for header in headers:
        alike = [other for other in headers if fold(other.qualifier) == fold(header.qualifier)]
        units = [other.unit for other in alike if other.unit]
        if any(other.rater_id.isdigit() for other in headers):
            is_rater = header.rater_id.isdigit()
        else:
            are_letters = all(len(other.rater_id) == 1 for other in headers)
            is_rater = are_letters or _agrees_with_others(table, header, alike)
        if not is_rater or (header.unit and header.unit != units[0]):
            doubtful.append(header)
    return doubtful


def _are_rater_names(table: Table, headers: list[Header]) -> bool:
    """Whether the qualifiers only give the raters' names, as in "Rater 1 (Ann)" and "Rater 2 (Bo)"."""
    pairs = {(header.rater, header.qualifier) for header in headers}
    names = [name for _, name in pairs if name]
    is_one_each = len(pairs) == len({rater for rater, _ in pairs}) and len(set(names)) == len(names)
    are_names = all(name[0].isupper() and not has_word(name, DIMENSION_WORDS | OCCASION_WORDS) for name in names)
    return is_one_each and are_names and all(_agrees_with_others(table, header, headers) for header in headers)


def _agrees_with_others(table: Table, header: Header, headers: list[Header]) -> bool:
    """Whether a column's numbers follow those of the other raters, as far as there are enough to tell."""
    others = [other.column for other in headers if other is not header]
    if has_word(header.rater, OCCASION_WORDS):
        return False
    if not others:
        return True
    own = table.cells[header.column].map(to_number).astype(float)
    theirs = table.cells[others].map(to_number).astype(float).mean(axis=1)
    both = pd.DataFrame({"own": own, "theirs": theirs}).dropna()
    if len(both) < FEWEST_TO_COMPARE or both.theirs.nunique() == 1:
        return True
    return both.own.nunique() > 1 and abs(both.own.corr(both.theirs)) >= LEAST_AGREEMENT


def _are_dimensions(names: Sequence[str]) -> bool:
    """Whether the names hold two or more different things to rate."""
    return len({meaning(name) & DIMENSION_WORDS for name in names} - {frozenset()}) > 1


def _known_dimension(qualifier: str) -> str:
    return qualifier if has_word(qualifier, DIMENSION_WORDS) and not has_word(qualifier, OCCASION_WORDS) else ""


def name_of_label(header: str) -> str:
    """The dimension that a table's one column of ratings names."""
    parsed = parse_header("", header)
    return _known_dimension(parsed.qualifier) if parsed.rater else dimension_name(header)


def is_filled(table: Table, column: str) -> bool:
    return any(cell.casefold() not in BLANKS for cell in table[column])
