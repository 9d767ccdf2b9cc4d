"""A video with the subtitles in its picture."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from vivavoce.audio.decode import opened, origin_s, picture
from vivavoce.audio.encode import add_track, created, packets
from vivavoce.document import Cue
from vivavoce.errors import OutputError
from vivavoce.formats.subtitles.drawing import Run, draw_row
from vivavoce.formats.subtitles.markup import INVISIBLE, tokens
from vivavoce.formats.subtitles.writing import SubtitleTrack
from vivavoce.protocols import Floats
from vivavoce.text.languages import language

_TICK = Fraction(1, 90_000)
_BLACK, _WHITE, _GREY = 16, 235, 128

Plane = NDArray[np.uint8]


def write_burned(
    path: Path,
    source: Path,
    subtitles: SubtitleTrack,
    sound: tuple[Iterable[Floats], int, Sequence[str]],
    span: tuple[float | None, float | None] = (None, None),
    origin: float = 0.0,
) -> None:
    """As H.264 in MP4. `sound` is blocks, their rate and their channels.

    `origin` is the time in the source at which the cues' times begin.
    """
    start, end = span[0] or 0.0, span[1] or math.inf
    try:
        with opened(source) as original, created(path, "mp4") as video:
            frames = _frames(original, start, end)
            if (first := next(frames, None)) is None:
                raise OutputError(f"{source} has no picture in this stretch")
            shown = picture(original)
            assert shown
            track = video.add_stream(
                "libx264", shown.guessed_rate or 25, {"crf": "20", "preset": "veryfast"}
            )
            track.height, track.width = first[1][0].shape
            track.codec_context.time_base = _TICK
            for name in ("colorspace", "color_primaries", "color_trc"):
                setattr(track.codec_context, name, getattr(shown.codec_context, name))
            audio = packets(add_track(video, "aac", *sound[1:]), *sound)
            video.start_encoding()
            drawn = _drawn(chain([first], frames), subtitles, start - origin)
            coded = (packet for frame in chain(drawn, [None]) for packet in track.encode(frame))
            for packet in heapq.merge(coded, audio, key=lambda p: (p.dts or 0) * p.time_base):
                video.mux(packet)
    except av.FFmpegError as error:
        raise OutputError(f"cannot burn subtitles into the picture of {source}: {error}") from error


def _frames(
    original: InputContainer, start: float, end: float
) -> Iterator[tuple[float, list[Plane]]]:
    """Each frame's time from `start`, and its Y, U and V, upright and with square pixels."""
    shown, zero = picture(original), origin_s(original) + start
    assert shown
    shown.thread_type = "AUTO"
    if start:
        original.seek(round(zero * av.time_base))
    width, height = (
        int(shown.width * (shown.sample_aspect_ratio or 1)) // 2 * 2,
        shown.height // 2 * 2,
    )
    step, last = 1 / float(shown.guessed_rate or 25), -math.inf
    for frame in original.decode(shown):
        time = max(0.0, last + step) if frame.pts is None else frame.time - zero
        if time >= end - start:
            return
        if time > max(last + 0.001, -0.001):
            flat = frame.reformat(
                width, height, "yuv420p", dst_color_range=ColorRange.MPEG
            ).to_ndarray()
            planes = [flat[:height], *flat[height:].reshape(2, height // 2, width // 2)]
            yield (
                (last := max(0.0, time)),
                [np.rot90(p, round(frame.rotation / 90)).astype(np.uint8) for p in planes],
            )


def _drawn(
    frames: Iterable[tuple[float, list[Plane]]], subtitles: SubtitleTrack, lag: float
) -> Iterator[av.VideoFrame]:
    waiting, active = list(reversed(subtitles.cues)), []
    rtl = language(subtitles.language).rtl

    @lru_cache(16)
    def stamp(cues: tuple[Cue, ...], size: int, room: int) -> tuple[Floats, Floats]:
        rows = [row for cue in cues for row in _rows(cue)]
        drawn = [draw_row(row, size, rtl, subtitles.language) for row in rows]
        widest = max((row.shape[1] for row in drawn), default=0)
        if widest > room and size > 4:
            return stamp(cues, min(size - 1, size * room // widest), room)
        return _outlined(drawn, size)

    for time, planes in frames:
        while waiting and waiting[-1].start <= time + lag + 1e-3:
            active.append(waiting.pop())
        active = [cue for cue in active if cue.end > time + lag + 1e-3]
        height, width = planes[0].shape
        for position in {cue.position for cue in active}:
            cues = tuple(cue for cue in active if cue.position == position)
            _blend(
                planes,
                *stamp(cues, max(8, min(height // 18, width // 22)), width * 19 // 20),
                position,
            )
        flat = np.concatenate([plane.ravel() for plane in planes]).reshape(-1, width)
        frame = av.VideoFrame.from_ndarray(flat, "yuv420p")
        frame.pts, frame.time_base = round(time / _TICK), _TICK
        yield frame


def _rows(cue: Cue) -> list[list[Run]]:
    rows: list[list[Run]] = [[]]
    for token in tokens(cue.text, cue.format, cue.italic):
        for index, text in enumerate(INVISIBLE.sub("", token.text).split("\n")):
            rows += [[]] * bool(index)
            rows[-1] = [*rows[-1], (text, "i" in token.faces)]
    return [row for row in rows if any(text.strip() for text, _ in row)]


def _outlined(rows: Sequence[Floats], size: int) -> tuple[Floats, Floats]:
    """The centred rows, and the same thickened. Their sides are even, as the colour planes need."""
    step, width = round(1.25 * size), max((row.shape[1] for row in rows), default=0) // 2 * 2 + 2
    letters = np.zeros(((step * len(rows) + size // 2) // 2 * 2 + 2, width), np.float32)
    for index, row in enumerate(rows):
        area = letters[index * step :, (width - row.shape[1]) // 2 :][: len(row), : row.shape[1]]
        np.maximum(area, row, out=area)
    outline = letters
    for _ in range(max(1, size // 16)):
        for axis in (0, 1):
            outline = np.maximum.reduce([np.roll(outline, by, axis) for by in (-1, 0, 1)])
    return letters, outline


def _blend(planes: Sequence[Plane], letters: Floats, outline: Floats, position: int) -> None:
    """White on black, at a keypad's position, within a margin of a fortieth or more."""
    (height, width), (up, right) = planes[0].shape, divmod(position - 1, 3)
    top = max(0, height // 25 + (height * 23 // 25 - len(letters)) * (2 - up) // 2) // 2 * 2
    left = max(0, width // 40 + (width * 19 // 20 - letters.shape[1]) * right // 2) // 2 * 2
    for plane, step in zip(planes, (1, 2, 2), strict=True):
        area = plane[top // step :, left // step :][
            : len(letters) // step, : letters.shape[1] // step
        ]
        cover, ink = (
            mask[::step, ::step][: len(area), : area.shape[1]] for mask in (outline, letters)
        )
        colour: Any = _BLACK * cover + (_WHITE - _BLACK) * ink if step == 1 else _GREY * cover
        area[:] = area * (1 - cover) + colour
