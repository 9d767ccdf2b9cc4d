"""A video's picture and sound, copied untouched, with the dub and subtitles beside them."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence, Set
from fractions import Fraction
from io import BytesIO
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream
from av.subtitles.codeccontext import SubtitleCodecContext

from vivavoce.audio.decode import (
    SoundTrack,
    opened,
    origin_s,
    picture,
    probe,
    sound_track,
    stream_channels,
)
from vivavoce.audio.encode import MONO, Encoder, Packets, add_track, created, packets
from vivavoce.errors import OutputError
from vivavoce.protocols import Floats


class Container(NamedTuple):
    format: str
    sound: str  # the dub's codec
    subtitles: str  # the kind of text that `write_video` wants for it, if it takes any


CONTAINERS = {
    "mp4": Container("mp4", "aac", "srt"),
    "m4v": Container("mp4", "aac", "srt"),
    "mov": Container("mov", "aac", "srt"),
    "mkv": Container("matroska", "aac", "srt"),
    "webm": Container("webm", "libopus", "vtt"),
    "avi": Container("avi", "libmp3lame", ""),
}
FALLBACKS = ("mkv", "mov", "avi")

_H264 = "libx264", {"crf": "18", "preset": "veryfast"}
_ENCODERS = {"webm": ("libvpx-vp9", {"crf": "24", "b": "0", "deadline": "realtime"})}
_RUN_UP_S = 0.05
_RESET_S = 1.0  # a stream whose timestamps go back further has begun a new clock

_CREDITS = frozenset(
    ("title", "artist", "album", "album_artist", "composer", "copyright", "date", "description")
) | {"episode_id", "genre", "network", "season_number", "show", "synopsis"}
# What players need of a track: its name and language, how to show it, and a font's file.
_TRACK_TAGS = frozenset(
    ("title", "name", "language", "timecode", "alpha_mode", "stereo_mode", "filename", "mimetype")
)
_QUICKTIME = {"deu": "ger", "zho": "chi", "nld": "dut", "swe": "sve", "ell": "gre", "fas": "per"}


class DubTrack(NamedTuple):
    """One language's sound and subtitles. Languages are ISO 639-2 codes."""

    sound: Iterable[Floats]
    rate: int
    language: str
    subtitles: str
    subtitles_language: str
    channels: tuple[str, ...] = MONO


def holds(kind: str, source: Path) -> bool:
    """Whether a container of this kind can take the source's picture as it is."""
    with opened(source) as original:
        shown = picture(original)
        return shown is not None and _fits(shown, CONTAINERS[kind])


def container_for(source: Path) -> str:
    """The best container for the source's picture, or "" if none holds it."""
    own = source.suffix.lower().lstrip(".")
    kinds = (own, *FALLBACKS) if own in CONTAINERS and CONTAINERS[own].subtitles else FALLBACKS
    return next((kind for kind in kinds if holds(kind, source)), "")


def write_video(
    path: Path,
    source: Path | SoundTrack,
    dubs: Sequence[DubTrack],
    source_language: str,
    start: float | None = None,
    end: float | None = None,
    encode: Encoder = packets,
) -> None:
    """The first dub is the default track.

    The picture of an excerpt that begins between key frames is encoded again, since a copy would
    have to hold the frames before it.
    """
    kind = CONTAINERS[path.suffix.lstrip(".")]
    rate, channels = dubs[0].rate, probe(source).channels
    try:
        with opened(Path(source)) as original, created(path, kind.format) as video:
            video.metadata.update(_only(_CREDITS, original.metadata))
            if start is None and end is None:
                video.set_chapters(original.chapters())
            shown, spoken = picture(original), sound_track(original, source)
            copies, made = {}, []
            if start and not _has_key_frame(Path(source), start):
                made.append(_add_excerpt(video, Path(source), kind, start, end or math.inf))
            elif shown:
                copies[shown.index] = _add_copy(video, shown)
            for dub in dubs:
                track = _add_dub(video, dub, kind, default=dub is dubs[0])
                made.append(encode(track, dub.sound, dub.rate, dub.channels))
            if _fits(spoken, kind):
                copies[spoken.index] = kept = _add_copy(video, spoken)
            else:
                kept = anew = add_track(video, kind.sound, rate, channels)
                made.append(encode(anew, stream_channels(source, start, end, rate), rate, channels))
            kept.disposition = Disposition.original
            if kept.metadata.get("language", "und") == "und":
                kept.metadata["language"] = _code(source_language, kind)
            made += [_captions(video, dub.subtitles, kind, dub.subtitles_language) for dub in dubs]
            for other in (s for s in original.streams if not (start and s.type == "video")):
                if other is not shown and other is not spoken and _is_wanted(other, kind):
                    copies[other.index] = copy = _add_copy(video, other)
                    copy.disposition = other.disposition & ~Disposition.default
            video.start_encoding()
            copied = _copied(original, copies, start or 0.0, end or math.inf)
            for packet in heapq.merge(copied, *made, key=_time):
                video.mux(packet)
    except (av.FFmpegError, ValueError) as error:
        raise OutputError(
            f"cannot copy the picture of {source} into {path.suffix[1:]}: {error}; "
            "choose another container with --formats, or the sound alone"
        ) from error


def _frames_from(source: Path, start: float) -> Iterator[av.VideoFrame]:
    """The picture from `start`, which becomes its time zero."""
    with opened(source) as original:
        shown, zero = picture(original), origin_s(original) + start
        assert shown and shown.time_base
        shown.thread_type = "AUTO"
        original.seek(round(zero * av.time_base))
        shift = round(zero / shown.time_base)
        for frame in original.decode(shown):
            if frame.pts is not None and frame.pts >= shift:
                frame.pts -= shift
                yield frame


def _has_key_frame(source: Path, start: float) -> bool:
    first = next(_frames_from(source, start), None)
    return first is None or (first.key_frame and first.pts == 0)


def _add_excerpt(
    video: OutputContainer, source: Path, kind: Container, start: float, end: float
) -> Packets:
    frames = takewhile(lambda frame: frame.time < end - start, _frames_from(source, start))
    first = next(_frames_from(source, start))
    with opened(source) as original:
        shown = picture(original)
        assert shown
        codec, settings = _ENCODERS.get(kind.format, _H264)
        track = video.add_stream(codec, shown.guessed_rate or 25, settings)
        assert isinstance(track, av.VideoStream)
        context = track.codec_context
        context.sample_aspect_ratio = shown.sample_aspect_ratio or Fraction(1)
    track.width, track.height = first.width // 2 * 2, first.height // 2 * 2
    for name in ("colorspace", "color_primaries", "color_trc", "color_range"):
        setattr(context, name, getattr(first, name))
    if first.time_base and kind.format != "avi":  # It counts frames, and has no other clock.
        context.time_base = first.time_base
    if first.rotation:
        track.set_display_rotation(first.rotation)
    return (packet for frame in chain(frames, [None]) for packet in track.encode(frame))


def _add_dub(
    video: OutputContainer, dub: DubTrack, kind: Container, *, default: bool
) -> av.AudioStream:
    track = add_track(video, kind.sound, dub.rate, dub.channels)
    track.metadata["language"] = _code(dub.language, kind)
    track.disposition = Disposition.dub | Disposition.default if default else Disposition.dub
    return track


def _code(language: str, kind: Container) -> str:
    return _QUICKTIME.get(language, language) if kind.format == "mov" else language


def _only(tags: Set[str], metadata: dict[str, str]) -> dict[str, str]:
    """Without what a camera or an editor adds unseen, such as the place and the project's path."""
    return {key: value for key, value in metadata.items() if key.lower() in tags}


def _fits(track: Stream, kind: Container) -> bool:
    with av.open(BytesIO(), "w", kind.format) as trial:
        try:
            _add_copy(trial, track)
            trial.start_encoding()
        except (av.FFmpegError, ValueError):
            return False
    return True


def _is_wanted(track: Stream, kind: Container) -> bool:
    """Further cameras, sound, subtitles and fonts are kept if the container can hold them."""
    if track.type == "attachment":
        return kind.format == "matroska"
    plays = track.type != "data" and not track.disposition & Disposition.attached_pic
    return plays and _fits(track, kind)


def _add_copy(video: OutputContainer, track: Stream) -> Stream:
    copy = video.add_stream_from_template(track, opaque=True)
    copy.metadata.update(_only(_TRACK_TAGS, track.metadata))
    copy.disposition = track.disposition
    if track.type == "video" and track.codec_context and track.codec_tag == "hvc1":
        copy.codec_tag = "hvc1"  # Apple's players refuse HEVC under FFmpeg's usual tag
    return copy


def _captions(video: OutputContainer, text: str, kind: Container, language: str) -> Packets:
    if not kind.subtitles or "-->" not in text:
        return iter(())
    demuxer = "webvtt" if kind.subtitles == "vtt" else "srt"
    with av.open(BytesIO(text.encode()), "r", demuxer) as file:
        source = file.streams.subtitles[0]
        cues: list[av.Packet[Any]] = [cue for cue in file.demux(source) if cue.size]
        if kind.format in ("mp4", "mov"):
            track = video.add_stream("mov_text", time_base=source.time_base)
            cues = list(_recoded(cues, source, track))
        else:
            track = video.add_stream_from_template(source)
    track.metadata["language"] = _code(language, kind)
    for cue in cues:
        cue.stream = track
    return iter(cues)


def _recoded(cues: list["av.Packet[Any]"], source: Stream, track: Stream) -> Packets:
    decoder, encoder = source.codec_context, track.codec_context
    assert isinstance(decoder, SubtitleCodecContext) and isinstance(encoder, SubtitleCodecContext)
    decoder.open()
    encoder.subtitle_header = decoder.subtitle_header
    for cue in cues:
        if subtitle := decoder.decode2(cue):
            packet = encoder.encode_subtitle(subtitle)
            packet.time_base, packet.duration = cue.time_base, cue.duration
            packet.pts = packet.dts = cue.pts
            yield packet


def _copied(
    original: InputContainer, copies: dict[int, Stream], start: float, end: float
) -> Packets:
    """The original's packets, with `start` as their time zero."""
    zero = origin_s(original) + start
    if start:
        original.seek(round(zero * av.time_base))
    shifts = {s.index: round(zero / s.time_base) for s in original.streams if s.time_base}
    unstarted = {track.index for track in original.streams.video if start}
    due: dict[int, int] = {}  # where each stream's next packet should begin
    for packet in original.demux():
        if (index := packet.stream.index) not in copies or not packet.size:
            continue
        if packet.dts is not None and packet.stream.type != "subtitle":
            # Recordings that were joined end to end each start their own clock.
            back = due.get(index, -math.inf) - (packet.dts - shifts[index])
            if back > _RESET_S * packet.time_base.denominator / packet.time_base.numerator:
                shifts[index] -= round(back)
            due[index] = packet.dts - shifts[index] + (packet.duration or 1)
        packet.pts = None if packet.pts is None else packet.pts - shifts[index]
        packet.dts = None if packet.dts is None else packet.dts - shifts[index]
        if (time := _time(packet)) > end - start + 5:  # by now every stream has passed the end
            return
        if packet.is_keyframe:
            unstarted.discard(index)
        # Sound from before the excerpt would lie unheard in the file, but for a decoder's run-up.
        early = start and packet.stream.type in ("audio", "subtitle") and time < -_RUN_UP_S
        if index not in unstarted and not early and time < end - start:
            packet.stream = copies[index]
            yield packet


def _time(packet: "av.Packet[Any]") -> float:
    ticks, unit = packet.pts or 0 if packet.dts is None else packet.dts, packet.time_base
    return ticks * unit.numerator / unit.denominator
