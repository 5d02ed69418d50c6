"""Decoders with one interface: blocks of float32 frames, on a grid that does not depend on what is asked for."""

from collections.abc import Callable, Generator
from contextlib import closing, suppress

import soundfile

from weakspeech.corpus import limits
from weakspeech.corpus.audio import ogg
from weakspeech.corpus.audio.blocks import BLOCK_FRAMES, Block, Undecodable, check_limits
from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.errors import UnusableAudio

NextWanted = Callable[[int], int]  # given the sample rate, the first frame that is still needed
Decoder = Callable[[str, NextWanted], Generator[Block, None, None]]


def decoders_for(file: str) -> list[Decoder]:
    """The decoders to try, in order."""
    if isinstance(file, Waveform):
        return [waveform_blocks]
    try:
        with open(file, "rb") as stream:
            head = stream.read(4)
    except (FileNotFoundError, ValueError) as error:
        raise UnusableAudio("file not found") from error
    except OSError as error:
        raise UnusableAudio(f"cannot be opened ({error.strerror})") from error
    if not head:
        raise UnusableAudio("empty file")
    # libsndfile stops at an mp3's stated length and at the end of an Ogg's first stream, and ignores timestamps.
    is_mpeg = head.startswith(b"ID3") or head >= b"\xff\xe0"
    if is_mpeg or (head == b"OggS" and not ogg.is_unbroken(file)):
        return [ffmpeg_blocks]
    return [sndfile_blocks, ffmpeg_blocks]


def waveform_blocks(file: str, next_wanted: NextWanted) -> Generator[Block, None, None]:
    assert isinstance(file, Waveform)
    for first in range(0, len(file.frames), BLOCK_FRAMES):
        yield Block(first, file.frames[first : first + BLOCK_FRAMES], file.rate)


def sndfile_blocks(file: str, next_wanted: NextWanted) -> Generator[Block, None, None]:
    try:
        with soundfile.SoundFile(file) as sound:
            rate = sound.samplerate
            check_limits(rate, sound.channels, 0)
            if not sound.frames:
                raise Undecodable  # a recorder that was cut off leaves a length of 0 in the header
            # After a seek, a lossy codec gives slightly different samples.
            seeks_exactly = sound.seekable() and sound.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW"))
            most_frames = limits.RECORDING_HOURS * 3600 * rate
            if seeks_exactly and sound.frames > most_frames:  # the header may overstate, so look for a frame there
                sound.seek(most_frames)
                check_limits(rate, sound.channels, most_frames + len(sound.read(1)))
                sound.seek(0)
            position = 0
            while position < sound.frames:
                wanted = min(next_wanted(rate), sound.frames - 1)
                block_start = wanted - wanted % BLOCK_FRAMES
                if seeks_exactly and block_start > position:
                    position = sound.seek(block_start)
                frames = sound.read(BLOCK_FRAMES, dtype="float32", always_2d=True)
                if not len(frames):
                    return
                check_limits(rate, sound.channels, position + len(frames))
                yield Block(position, frames, rate)
                position += len(frames)
    except (soundfile.SoundFileError, TypeError, UnicodeError) as error:  # TypeError: a name that ends in .raw
        raise Undecodable from error


def ffmpeg_blocks(file: str, next_wanted: NextWanted) -> Generator[Block, None, None]:
    """Decodes from the start, since a seek in a compressed stream is not exact."""
    from weakspeech.corpus.audio.ffmpeg import read_blocks  # slow to import, and not needed for WAV or FLAC

    return read_blocks(file)


def holds_audio(file: str) -> bool:
    """Whether any decoder gets samples from the file."""
    with suppress(UnusableAudio):
        for decoder in decoders_for(file):
            with suppress(Undecodable), closing(decoder(file, lambda rate: 0)) as blocks:
                return next(blocks, None) is not None
    return False
