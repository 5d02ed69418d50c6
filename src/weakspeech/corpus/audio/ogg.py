"""Whether an Ogg file is the one unbroken stream that libsndfile takes it for. It is the faster decoder of those."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

PAGE_HEADER = struct.Struct("<4sxBqI8xB")  # RFC 3533: signature, flags, granule position, serial number, segments
CONTINUES_PACKET, BEGINS_STREAM = 1, 2
FULL_SEGMENT = 255  # its packet goes on in the next segment
OPUS_HEADER_PACKETS = 2
GRANULES_A_MS = 48
# RFC 6716, table 2: the length of a frame in each of Opus's 32 configurations.
OPUS_FRAME_MS = (10, 20, 40, 60) * 3 + (10, 20) * 2 + (2.5, 5, 10, 20) * 4


class _Page(NamedTuple):
    begins_stream: bool
    granule: int  # its timestamp
    packet_heads: list[bytes]  # the first bytes of each packet that starts on it


def is_unbroken(file: str) -> bool:
    """False if streams are chained or side by side, or if Opus's timestamps run ahead of its packets."""
    with open(file, "rb") as stream:
        pages = list(_pages(stream))
    if sum(page.begins_stream for page in pages) != 1:
        return False
    heads = [head for page in pages for head in page.packet_heads]
    if heads[:1] != [b"Opus"]:
        return True
    packets_ms = sum(_opus_packet_ms(head) for head in heads[OPUS_HEADER_PACKETS:])
    return pages[-1].granule <= packets_ms * GRANULES_A_MS


def _pages(stream: BinaryIO) -> Iterator[_Page]:
    while len(header := stream.read(PAGE_HEADER.size)) == PAGE_HEADER.size and header.startswith(b"OggS"):
        _, flags, granule, _, segments = PAGE_HEADER.unpack(header)
        sizes = stream.read(segments)
        body = stream.read(sum(sizes))
        heads, at, continued = [], 0, bool(flags & CONTINUES_PACKET)
        for size in sizes:
            if not continued and (head := body[at : at + min(size, 4)]):
                heads.append(head)
            at, continued = at + size, size == FULL_SEGMENT
        yield _Page(bool(flags & BEGINS_STREAM), granule, heads)


def _opus_packet_ms(head: bytes) -> float:
    """RFC 6716, section 3: the first byte gives the configuration, and one frame, two, or a count in the next byte."""
    configuration, code = head[0] >> 3, head[0] & 3
    frames = (1, 2, 2, int.from_bytes(head[1:2]) & 63)[code]
    return frames * OPUS_FRAME_MS[configuration]
