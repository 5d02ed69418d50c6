"""The shapes that messages about the input share."""

import json
from collections.abc import Iterable, Sequence

SEARCHES = 50  # a search for the nearest name reads every name, so only this many cases get one


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def quoted(names: Iterable[object], most: int = 12) -> str:
    shown = [f'"{str(name)[:80]}"' for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def option(name: str, value: object) -> str:
    """An option with its value, as Python spells it. The command line shows it as a flag."""
    return f"`{name}={json.dumps(value, ensure_ascii=False)}`"


def grouped(headline: str, cases: Sequence[str]) -> list[str]:
    """One problem with all of its cases, or none if there is no case."""
    return ["\n  ".join([f"{headline} ({len(cases):,}):", *cases])] if len(cases) else []


def abridged(problem: str, most: int) -> str:
    """A grouped problem with only its first cases."""
    headline, *cases = problem.split("\n  ")
    return "\n  ".join([headline, *cases[:most], *[f"and {len(cases) - most:,} more"] * (len(cases) > most)])


def nearest(name: str, names: Sequence[str], *, by_start: bool = False, least_likeness: float = 0.5) -> str:
    """A remark that gives the most similar name, or "" if none is alike. `by_start` compares as much as `name` has."""
    from rapidfuzz import distance, process

    compared = [other[: len(name)] for other in names] if by_start else names
    scorer = distance.OSA.normalized_similarity
    best = process.extractOne(name, compared, scorer=scorer, processor=str.casefold, score_cutoff=least_likeness)
    return f' (nearest: "{names[best[2]]}")' if best else ""
