"""One self-contained page that plays both recordings and shows how each sentence was said."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from string import Template
from typing import Any

import numpy as np

from vivavoce.audio.blocks import regrouped, resampled
from vivavoce.audio.encode import audio_bytes
from vivavoce.audio.pitch import STEP_S, track
from vivavoce.document import Document
from vivavoce.formats.document import to_data
from vivavoce.formats.page import asset, base64, write_page
from vivavoce.protocols import RATE, Floats
from vivavoce.text.languages import language

_HOP = round(RATE * STEP_S)
_LABELS = {"source": "Original", "target": "Translation"}


class Trace:
    """A recording's level and pitch, in a byte each for every 10 ms."""

    def __init__(self) -> None:
        self._level, self._pitch = bytearray(), bytearray()

    def following(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """The same sound, which is at `RATE`, traced as it passes."""
        for block in regrouped(blocks, 5 * RATE):
            frames = len(block) // _HOP
            peaks = np.abs(block[: frames * _HOP]).reshape(frames, _HOP).max(axis=1)
            hz = track(block, RATE)[:frames]
            self._level += _bytes(255 + 40 * np.log10(peaks + 1e-9))  # half decibels
            self._pitch += _bytes(48 * np.log2(np.maximum(hz, 50) / 50))  # quarter semitones
            yield block

    def to_dict(self) -> dict[str, Any]:
        return {"step_s": STEP_S, "level": base64(self._level), "pitch": base64(self._pitch)}


def view(document: Document, traces: Mapping[str, Any]) -> dict[str, Any]:
    """What the viewer shows. `traces` has a trace's dictionary for each side with sound."""
    lines = (line for s in document.sentences for line in (s.source, s.target) if line)
    rtl = sorted({line.language for line in lines if language(line.language).rtl})
    return {"document": to_data(document), "traces": dict(traces), "rtl": rtl}


def excerpted(document: Document, start: float | None, end: float | None) -> Document:
    """With source times that count from `start`, as those of an excerpt's sound do."""
    start, duration = start or 0.0, document.media.duration
    media = replace(document.media, duration=duration and min(duration, end or duration) - start)
    sentences = (replace(s, source=s.source.shifted(-start)) for s in document.sentences)
    return replace(document, media=media, sentences=tuple(sentences))


def write_report(
    path: Path,
    document: Document,
    source: Iterable[Floats] | None,
    dub: Iterable[Floats] | None,
    rate: int = RATE,
) -> None:
    """`source` is the input at `RATE`, and `dub` the output at `rate`."""
    sounds = {"source": source, "target": None if dub is None else resampled(dub, rate, RATE)}
    players, traces = "", {}
    for side, blocks in sounds.items():
        if blocks is not None:
            trace = Trace()
            opus = base64(audio_bytes(trace.following(blocks), RATE, "opus"))
            traces[side] = trace.to_dict()
            players += (
                f'<div class="{side}"><span>{_LABELS[side]}</span><audio id="{side}" controls '
                f'aria-label="{_LABELS[side]}" src="data:audio/ogg;base64,{opus}"></audio></div>'
            )
    shown = view(document, traces)
    # The page is for sharing, so it names the recording but not its folders, on any system.
    name = shown["document"]["media"]["path"] = PureWindowsPath(document.media.path or "").name
    body = Template(asset("report.html")).substitute(players=players)
    write_page(path, name or path.stem, body, shown, ["viewer.css", "viewer.js", "report.js"])


def _bytes(values: Floats) -> bytes:
    return np.clip(values, 0, 255).round().astype(np.uint8).tobytes()
