"""What the words of a header say: whose ratings it holds, and of what."""

import re
from dataclasses import dataclass

from weakspeech.corpus.tables.columns import RATER_WORDS, is_derived, is_remark, words, written_words

# Things that clinical and pronunciation scales rate: CAPE-V, GRBAS, the Mayo Clinic's dimensions and the like.
DIMENSION_WORDS = frozenset(
    """severity grade roughness breathiness asthenia strain pitch loudness hoarseness harshness instability tremor
    intelligibility comprehensibility naturalness acceptability accentedness articulation precision imprecision
    nasality hypernasality hyponasality resonance monopitch monoloudness prosody accuracy fluency completeness
    effort""".split()  # noqa: SIM905
)
# Words that place a rating at a visit or on a task, so that two such columns are neither raters nor dimensions.
OCCASION_WORDS = frozenset(
    """pre post before after baseline followup follow final initial entry exit admission discharge visit session day
    days week weeks wk month months year on off t time vowel vowels sentence sentences word words reading
    passage""".split()  # noqa: SIM905
)
# What a sheet may say about a rater, as in "Rater age".
TRAIT_WORDS = frozenset(
    """age sex gender experience years site group role profession training language hearing type code email
    rt duration""".split()  # noqa: SIM905
)
REPEAT_WORDS = frozenset({"time", "t", "repeat", "rep", "repetition", "trial", "round", "rating", "pass", "attempt"})
GENERIC_WORDS = frozenset({"label", "labels", "rating", "ratings", "score", "scores", "value", "class", "vas"})
CONSENSUS_WORDS = frozenset({"mean", "average", "median", "consensus"})
SCALE_WORDS = frozenset({"overall", "cape", "v", "capev", "grbas", "perceived", "speech", "voice", "vocal"})
REPEAT_NUMBERS = ("1", "2", "3", "4", "5")  # T0, T12 or 2024 is a visit
BRACKETED_UNIT = re.compile(r"[(\[]\s*(?:-?[\d.]+\s*(?:-|\N{EN DASH}|to)\s*[\d.]+\s*)?(?:mm|cm|%)?\s*[)\]]")


@dataclass(frozen=True)
class Header:
    """A header in parts. "Rater 1 Time 2 (strain)" has the rater "Rater 1" and the qualifier "strain"."""

    column: str  # its name in the table's cells
    text: str  # as written
    rater: str  # "" where it names none
    qualifier: str  # what is left beside the rater, a repeat's number, a unit and words such as "score"

    @property
    def rater_id(self) -> str:
        """The 1 of "Rater 1", or the Ann of "Rater Ann"."""
        return self.rater.partition(" ")[2]

    @property
    def unit(self) -> str:
        """The range or unit in its brackets, if any."""
        found = BRACKETED_UNIT.search(self.text)
        return "".join(words(found[0])) if found else ""

    @property
    def is_aside(self) -> bool:
        """Whether the column sums up the ratings, remarks on them or describes a rater."""
        describes_rater = bool(self.rater) and has_word(self.text, TRAIT_WORDS)
        return is_derived(self.text) or is_remark(self.text) or describes_rater


def has_word(text: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(text))


def meaning(text: str) -> frozenset[str]:
    """The words that tell one dimension's name from another's."""
    return frozenset(words(BRACKETED_UNIT.sub("", text))) - GENERIC_WORDS


def is_usual_dimension(text: str) -> bool:
    """Whether a text names a usual rated dimension and no more: "CAPE-V Pitch", but not "Pitch (Hz)" or "Grade 2"."""
    rest = meaning(text) - SCALE_WORDS
    return bool(rest) and rest <= DIMENSION_WORDS


def dimension_name(header: str) -> str:
    """The header as a dimension's name, or "" if it says only that the column holds ratings."""
    return BRACKETED_UNIT.sub("", header).strip() if meaning(header) - {*RATER_WORDS, *CONSENSUS_WORDS} else ""


def parse_header(column: str, text: str) -> Header:
    parts = written_words(BRACKETED_UNIT.sub("", text))
    rater = ""
    for at in range(len(parts) - 1):
        title, name = parts[at].casefold(), parts[at + 1].casefold()
        is_number = name.isdigit() and title in (*RATER_WORDS, "r")
        is_name = title in RATER_WORDS and name not in GENERIC_WORDS | DIMENSION_WORDS
        if is_number or is_name:
            rater = f"{title} {name}".title()
            parts = parts[:at] + _without_repeat(parts[at + 2 :])
            break
    qualifier = " ".join(part for part in parts if part.casefold() not in GENERIC_WORDS)
    return Header(column, text, rater, qualifier)


def _without_repeat(parts: list[str]) -> list[str]:
    """The words after a rater's name, without a repeat's number: "time 2", or a number straight after the name."""
    if parts and parts[0] in REPEAT_NUMBERS and (len(parts) == 1 or is_usual_dimension(" ".join(parts[1:]))):
        return parts[1:]
    for at in range(len(parts) - 1):
        if parts[at].casefold() in REPEAT_WORDS and parts[at + 1].lstrip("0") in REPEAT_NUMBERS:
            return parts[:at] + parts[at + 2 :]
    return parts
