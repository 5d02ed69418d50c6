"""Whisper's input for a batch of clips of any lengths, with none of its padding to 30 s."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

from weakspeech.corpus.audio.spans import RATE

FFT, HOP = 400, 160
FRAME = 2 * HOP  # the samples of one frame of the encoder
GAP_HOPS = 2  # after each clip: room for the edges of its first and last analysis windows
ROW_STEP = 16  # matrices grow in steps, as each new shape costs the CPU backend a compilation
DYNAMIC_RANGE = 8  # in powers of ten


class Layout:
    """Where each clip lies in one matrix that holds a whole batch, a row a frame, with a short gap after each clip."""

    def __init__(self, sample_counts: Sequence[int], device: str) -> None:
        hops = np.array(sample_counts) // HOP
        sizes = (hops + GAP_HOPS + 1) // 2
        sizes[-1] += -sizes.sum() % ROW_STEP
        self.lengths: list[int] = ((hops + 1) // 2).tolist()
        self.starts: list[int] = (sizes.cumsum() - sizes).tolist()
        clip = np.repeat(np.arange(len(sizes)), sizes)
        place = np.arange(len(clip)) - np.repeat(self.starts, sizes)
        self.clip = torch.from_numpy(clip).to(device)  # of each row
        self.place = torch.from_numpy(place).to(device)  # of each row within its clip
        hop_places = 2 * place[:, None] + [0, 1]
        is_gap = (hop_places >= hops[clip, None]).reshape(-1, 1)
        self.is_gap_hop = torch.from_numpy(is_gap).to(device)  # for each row of the spectrogram, which has two a frame

    @cached_property
    def padded(self) -> tuple[Tensor, Tensor]:
        """For each clip and each frame of the longest: a row of the matrix, and whether that row is the clip's own."""
        starts, lengths = torch.tensor([self.starts, self.lengths], device=self.clip.device)
        places = torch.arange(max(self.lengths), device=self.clip.device)
        rows = (starts[:, None] + places).clamp(max=len(self.clip) - 1)
        return rows, places < lengths[:, None]

    def split(self, rows: Tensor) -> list[Tensor]:
        """Each clip's own rows, as a view."""
        return [rows[start : start + length] for start, length in zip(self.starts, self.lengths, strict=True)]


def log_mel(clips: Sequence[np.ndarray], layout: Layout, bands: int) -> Tensor:
    """The spectrograms, (hops of 10 ms, bands), on the layout's device. The gaps are zero."""
    device, edge = layout.clip.device, FFT // 2
    signal = np.zeros(len(layout.clip) * FRAME + FFT - HOP, np.float32)
    for samples, start in zip(clips, layout.starts, strict=True):
        mirrored = np.concatenate([samples[edge:0:-1], samples, samples[-2 : -edge - 2 : -1]])
        signal[start * FRAME :][: len(mirrored)] = mirrored
    windowed = torch.from_numpy(signal).to(device).unfold(0, FFT, HOP) * torch.hann_window(FFT, device=device)
    spectrum = torch.fft.rfft(windowed)
    power = spectrum.real.square() + spectrum.imag.square()
    level = (power @ mel_filters(bands).to(device).T).clamp(min=1e-10).log10()
    level.masked_fill_(layout.is_gap_hop, -torch.inf)

    clip = layout.clip.repeat_interleave(2)
    peaks = level.new_full([len(clips)], -torch.inf).scatter_reduce(0, clip, level.amax(1), "amax")
    level = level.maximum(peaks[clip, None] - DYNAMIC_RANGE)
    return ((level + 4) / 4).masked_fill_(layout.is_gap_hop, 0)


@cache
def mel_filters(bands: int) -> Tensor:
    """Slaney's triangular filters of unit area: (bands, FFT // 2 + 1)."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))
    hertz = np.fft.rfftfreq(FFT, 1 / RATE)
    triangles = [np.interp(hertz, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0]) for i in range(bands)]
    return torch.tensor(np.array(triangles), dtype=torch.float32)
