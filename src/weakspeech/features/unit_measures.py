"""One row of measures for a clip, a visit or a speaker, each measure from the task that it belongs to."""

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Unit
from weakspeech.devices import LOCAL, Compute
from weakspeech.features.features import Features
from weakspeech.features.record import NAMES
from weakspeech.features.stretches import is_other_voice
from weakspeech.features.visit_avqi import visit_avqi
from weakspeech.features.vowel_contrasts import vowel_contrasts
from weakspeech.grouping import first_of
from weakspeech.measures import recording
from weakspeech.measures.acoustics.catalogue import VOWEL_MEASURES
from weakspeech.measures.kinds import KINDS, REPETITION, SPEECH, VOWEL

REPETITION_MEASURES = ("repetition_rate_hz", "repetition_strength")

# Any other measure is averaged over the stretches, by their lengths.
TOTALS = ("speech_s", "wss_energy", "prompt_words_missed", "prompt_shortfall_nats", "heard_words_doubted")
MAXIMA = ("phonation_s", "prompt_worst_word_nats", "heard_worst_word_nats")

# What a clinic also reads from a second task: the column, the measure and the task.
SECOND_TASK = (
    ("cpps_speech_db", "cpps_db", SPEECH),
    ("f0_vowel_hz", "f0_hz", VOWEL),
    ("repetition_interval_cv_pct", "syllable_interval_cv_pct", REPETITION),
)
FIRST_COLUMNS = (
    *("avqi", "cpps_db", "cpps_speech_db", "max_phonation_time_s", "jitter_pct", "shimmer_pct", "hnr_db"),
    *("f0_vowel_hz", "f0_hz", "f0_sd_st", "syllable_rate_hz", "articulation_rate_hz", "pause_share"),
    *("repetition_rate_hz", "repetition_interval_cv_pct", "vowel_s", "speech_s", "repetition_s", "other_voices_s"),
)


def own_task(name: str) -> str:
    """The kind of stretch that a measure is taken from, or "" for a measure of the recording, which all give."""
    if name in recording.NAMES:
        return ""
    if name in VOWEL_MEASURES:
        return VOWEL
    return REPETITION if name in REPETITION_MEASURES else SPEECH


def unit_measures(features: Features, per: Unit, compute: Compute = LOCAL) -> pd.DataFrame:
    """The measures and a `note` for each unit, numbered as `features.corpus.units(per)` numbers them."""
    clip_units = features.corpus.units(per)
    every_unit = pd.RangeIndex(len(first_of(clip_units)))
    table = _clip_table(features) if per == "clip" else _visit_table(features, per, compute)
    table = table.reindex(every_unit).assign(duration_s=_duration_s(features, clip_units)).astype(np.float32)
    table = table.assign(other_voices_s=_other_voices_s(features, clip_units))
    if per == "clip":
        return table.assign(note=features.notes)
    in_order = [*FIRST_COLUMNS, *table.columns.drop(list(FIRST_COLUMNS))]
    return table[in_order].assign(note=_notes(features, clip_units))


def _clip_table(features: Features) -> pd.DataFrame:
    """A clip without a measure's own task gives it from what it has, as a sentence gives its jitter."""
    table = features.measures.table
    if len(np.unique(features.clip)) == len(features.clip):
        return table.set_axis(features.clip)
    by_kind = _pool_by_kind(features, features.clip)
    return _from_own_tasks(by_kind).fillna(by_kind[""])


def _visit_table(features: Features, per: Unit, compute: Compute) -> pd.DataFrame:
    """A visit without a measure's own task lacks the measure, so that a column never mixes tasks."""
    units, visits = features.units(per), features.units("visit")
    by_kind = _pool_by_kind(features, units)
    table = _from_own_tasks(by_kind).rename(columns={"phonation_s": "max_phonation_time_s"})
    second = {column: by_kind[kind][name] for column, name, kind in SECOND_TASK}
    seconds = {"vowel_s": by_kind[VOWEL].speech_s, "repetition_s": by_kind[REPETITION].speech_s}

    # These compare the stretches of one visit. A speaker has the mean of their visits.
    stretches, first_stretches = features.stretches.clips, first_of(visits)
    of_visits = vowel_contrasts(stretches.task, stretches.text, features.measures.table, visits)
    of_visits["avqi"] = visit_avqi(features, compute).reindex(visits).to_numpy()
    of_units = of_visits.iloc[first_stretches].groupby(units[first_stretches]).mean()
    return pd.concat([table, pd.DataFrame(second | seconds), of_units], axis=1)


def _pool_by_kind(features: Features, units: np.ndarray) -> dict[str, pd.DataFrame]:
    """Each unit's measures from its stretches of each kind, and under "" from all of them."""
    table = features.measures.table.astype(float)
    rows = {kind: features.kinds == kind for kind in KINDS} | {"": np.ones(len(units), bool)}
    return {kind: _pool(table[own], units[own]) for kind, own in rows.items()}


def _pool(table: pd.DataFrame, units: np.ndarray) -> pd.DataFrame:
    seconds = table.speech_s.fillna(table.duration_s)
    weighted_sums = table.mul(seconds, axis=0).groupby(units).sum()
    weights = table.notna().mul(seconds, axis=0).groupby(units).sum()
    pooled = weighted_sums / weights
    pooled[list(TOTALS)] = table[list(TOTALS)].groupby(units).sum(min_count=1)
    pooled[list(MAXIMA)] = table[list(MAXIMA)].groupby(units).max()
    return pooled


def _from_own_tasks(by_kind: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.DataFrame({name: by_kind[own_task(name)][name] for name in NAMES})


def _duration_s(features: Features, clip_units: np.ndarray) -> pd.Series:
    """The length of each unit's usable clips. A whole recording counts whole, and not only for its stretches."""
    measured_s = np.bincount(features.clip, features.measures.table.duration_s, minlength=len(features))
    clip_s = pd.Series(np.where(np.isnan(features.whole_s), measured_s, features.whole_s))
    return clip_s.where(features.usable).groupby(clip_units).sum(min_count=1)


def _other_voices_s(features: Features, clip_units: np.ndarray) -> np.ndarray:
    """Those that were found in whole recordings, and those that the user marked."""
    clips = features.corpus.clips
    marked_s = (clips.end - clips.start.fillna(0)).where(is_other_voice(features.corpus)).fillna(0)
    return np.bincount(clip_units, features.left_out_s + marked_s.to_numpy(float)).round(2)


def _notes(features: Features, clip_units: np.ndarray) -> np.ndarray:
    """Why a unit has no measures, or which of its clips they lack."""
    is_other = is_other_voice(features.corpus)
    has_measures = np.bincount(clip_units, features.usable) > 0
    patient_clips = np.bincount(clip_units, ~is_other).astype(int)
    is_lost = ~features.usable & ~(is_other & has_measures[clip_units])
    notes = np.full(len(has_measures), "", object)
    for unit, own in pd.Series(features.notes[is_lost]).groupby(clip_units[is_lost]):
        reasons = "; ".join(own.unique())
        count = f"{len(own)} of {patient_clips[unit]} clips left out: " if has_measures[unit] else ""
        notes[unit] = count + reasons
    return notes
