"""Of the clips that a sheet's row names by its id, those that agree with its times, channel, visit and task."""

import math
from collections.abc import Sequence

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.names import plain, positions, unpadded
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.times import in_seconds, parse_times
from weakspeech.corpus.tables.values import fold, to_number
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError

SPAN = ("start", "end", "channel")
OCCASION = ("visit", "task")


class RowFilter:
    def __init__(self, corpus: Corpus, sheet: Table) -> None:
        self.corpus, self.sheet = corpus, sheet
        self.clip_speakers, self.row_speakers = corpus.clips.speaker.to_numpy(object), sheet["speaker"]
        # The columns that both have, as text that is equal where their cells agree.
        self.of_rows: dict[str, list[str]] = {}
        self.of_clips: dict[str, list[str]] = {}
        timed = in_seconds(sheet)
        for column in ("start", "end"):
            if column in timed:
                self.of_rows[column] = [_rounded(time) for time in parse_times(timed[column], timed.where(column))]
                self.of_clips[column] = [_rounded(time) for time in corpus.clips[column]]
        if "channel" in sheet and corpus.clips.channel.notna().any():
            self.of_rows["channel"] = [_rounded(to_number(cell)) for cell in sheet["channel"]]
            self.of_clips["channel"] = [_rounded(channel) for channel in corpus.clips.channel]
        for column in OCCASION:
            if column in sheet and (corpus.clips[column] != "").any():
                self.of_rows[column] = [unpadded(cell) for cell in sheet[column]]
                self.of_clips[column] = [unpadded(cell) for cell in corpus.clips[column]]
        # A file may have thousands of segments, each with a row, so each list of clips is indexed once.
        self._indexes: dict[tuple[int, tuple[str, ...]], dict[tuple[str, ...], list[int]]] = {}

    def of_group(self, row: int, clips: list[int]) -> tuple[int, ...]:
        """For a row that names a speaker or the start of several names."""
        return tuple(self._agreeing(row, clips, (*SPAN, *OCCASION)))

    def of_file(self, row: int, clips: list[int]) -> tuple[int, ...]:
        """For a row that names a file. Its visit, task and speaker only choose among several clips of that name."""
        clips = self._agreeing(row, clips, SPAN)
        if len(clips) < 2:
            return tuple(clips)
        for column in OCCASION:
            if column in self.of_rows:
                agreeing = [clip for clip in clips if self.of_clips[column][clip] == self.of_rows[column][row]]
                clips = agreeing or clips

        files = self.corpus.files
        speaker = fold(self.row_speakers[row])
        if speaker and len(set(files[clips])) > 1:
            clips = [clip for clip in clips if speaker in self._names_of_speaker(clip)]
        if len(set(files[clips])) > 1:
            raise InputError(
                f"{self.sheet.name}, row {self.sheet.cells.index[row]}: the name fits several files: "
                f"{quoted(dict.fromkeys(self.corpus.clips.path.iloc[clips]), 3)}. Write more of the path."
            )
        return tuple(clips)

    def _agreeing(self, row: int, clips: list[int], columns: Sequence[str]) -> list[int]:
        filled = tuple(column for column in columns if column in self.of_rows and self.of_rows[column][row])
        if not clips or not filled:
            return clips
        if (id(clips), filled) not in self._indexes:
            cells = (tuple(self.of_clips[column][clip] for column in filled) for clip in clips)
            self._indexes[id(clips), filled] = positions(cells)
        wanted = tuple(self.of_rows[column][row] for column in filled)
        return [clips[at] for at in self._indexes[id(clips), filled].get(wanted, [])]

    def _names_of_speaker(self, clip: int) -> list[str]:
        """A clip's speaker, and the folders that may be named for them."""
        return [fold(self.clip_speakers[clip]), *plain(self.corpus.files[clip]).split("/")]


def _rounded(number: float) -> str:
    """Times agree to the millisecond."""
    return "" if math.isnan(number) else f"{number:.3f}"
