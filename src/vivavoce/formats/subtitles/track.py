"""A video's own text track. FFmpeg decodes every kind of text to SubStation events."""

from pathlib import Path

from av.stream import Disposition
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.subtitle import AssSubtitle

from vivavoce.audio.decode import opened, origin_s
from vivavoce.document import Layout
from vivavoce.errors import InputError
from vivavoce.formats.subtitles.subrip import clock
from vivavoce.formats.subtitles.substation import read_substation
from vivavoce.text.languages import language as facts

_TEXT_CODECS = ("ass", "ssa", "srt", "subrip", "mov_text", "webvtt", "text")


def read_track(path: Path, language: str | None) -> Layout:
    """The full track in this language, or else one that names no language."""
    codes = {facts(language).alpha3, facts(language).alpha3_b} if language else set()
    with opened(path) as video:
        tracks = [t for t in video.streams.subtitles if t.codec_context and t.name in _TEXT_CODECS]
        tags = [track.language or "und" for track in tracks]
        fitting = [
            t for t, tag in zip(tracks, tags, strict=True) if not codes or tag in {*codes, "und"}
        ]
        if not fitting:
            others = f" in {language}, only in {', '.join(tags)}" if tracks else ""
            raise InputError(f"{path} has no subtitle track with text{others}")
        track = min(
            fitting, key=lambda t: (t.language not in codes, Disposition.forced in t.disposition)
        )
        decoder, zero = track.codec_context, origin_s(video)
        assert isinstance(decoder, SubtitleCodecContext)
        decoder.open()
        lines = (decoder.subtitle_header or b"").decode(errors="replace").strip("\0").splitlines()
        for packet in video.demux(track):
            if packet.pts is None or not packet.size:
                continue
            start = max(0.0, float(packet.pts * packet.time_base) - zero)
            end = start + float((packet.duration or 0) * packet.time_base)
            for event in decoder.decode2(packet) or ():
                if isinstance(event, AssSubtitle):
                    _, layer, rest = event.ass.decode(errors="replace").split(",", 2)
                    lines.append(f"Dialogue: {layer},{clock(start)},{clock(end)},{rest}")
    return read_substation(lines, str(path))
