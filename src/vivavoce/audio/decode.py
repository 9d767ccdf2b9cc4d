"""Any audio or video file, or an array, as a stream of samples at the level recorded.

Time zero is where a player starts. Sound that begins after the picture, or has holes, is filled
with silence, so that times found in the samples are times in the video.
"""

import logging
import math
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

from vivavoce.audio.blocks import RecentStreams, cut, downmixed, joined, regrouped, resampled
from vivavoce.errors import InputError, OptionError, VivavoceError
from vivavoce.protocols import RATE, Floats
from vivavoce.text.languages import base, normalize


@dataclass(frozen=True, slots=True)
class SoundTrack:
    """One of a file's sound tracks, counted from 1. It serves as the file's path too."""

    path: Path
    number: int

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


Sound = str | Path | SoundTrack | tuple[NDArray[Any], int]
"""A file, or samples (integers or floats; mono, or channels on either axis) and their rate."""

_USUAL_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}  # for channels that have no names
_WEIGHTS = {"FC": 2.0, "LFE": 0.0}  # in surround sound, the dialogue is in the centre
_JITTER_S = 0.05  # timestamps may stray this far from the count of samples
_LONGEST_HOLE_S = 3600
_MOST_CHANNELS = 64
_RECENT = RecentStreams(most_bytes=64 << 20)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class MediaInfo:
    duration: float | None  # as the file states it; browsers' recordings state none
    rate: int
    has_picture: bool = False
    channels: tuple[str, ...] = ("FC",)  # FFmpeg's names, such as FL, FR, FC and LFE; or empty
    tracks: int = 1  # of sound


def select_track(sound: Sound, number: int | None, language: str | None = None) -> Sound:
    """The track with this number; or else one tagged with the language, or the file's default."""
    if number is None and language is None:
        return sound
    if isinstance(sound, tuple):
        if number not in (None, 1):
            raise OptionError(f"an array has one sound track, so there is no track {number}")
        return sound
    if probe(sound).tracks == 1 and number is None:
        return sound
    with opened(sound) as container:
        tracks = list(container.streams.audio)
        if number is None:
            wanted = {base(tag) for tag in (language or "").split(",")}
            tagged = [track for track in tracks if _language(track) in wanted and _plays(track)]
            if not tagged:
                return sound
            number = tracks.index(max(tagged, key=_preference)) + 1
        elif not 1 <= number <= len(tracks):
            listed = (f"{n} ({_language(t) or 'no language'})" for n, t in enumerate(tracks, 1))
            raise OptionError(f"{sound} has no sound track {number}; it has {', '.join(listed)}")
    return SoundTrack(Path(sound), number)


def probe(sound: Sound) -> MediaInfo:
    """What a file's header says. Raises `InputError` if there is nothing to listen to."""
    if isinstance(sound, tuple):
        samples, rate = _checked(*sound)
        return MediaInfo(len(samples) / rate, rate, channels=_usual_names(samples.shape[1]))
    if not isinstance(sound, str | os.PathLike):
        raise InputError(
            f"give a file's path or a (samples, rate) pair, not {type(sound).__name__}"
        )
    return _header(sound, _version(sound))


def _version(file: str | Path | SoundTrack) -> tuple[int, ...]:
    with _readable(Path(file)) as found:
        return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


@lru_cache(256)
def _header(file: str | Path | SoundTrack, version: object) -> MediaInfo:
    """Several steps of a job ask, and FFmpeg decodes a stretch of the file to answer."""
    with opened(file) as container:
        track = sound_track(container, file)
        names = tuple(channel.name for channel in track.layout.channels)
        names = _usual_names(len(names)) if "NONE" in names else names
        moving, count = picture(container) is not None, len(container.streams.audio)
        return MediaInfo(_duration(container), track.rate, moving, names, count)


def _usual_names(count: int) -> tuple[str, ...]:
    if count not in _USUAL_LAYOUTS:
        return ("",) * count
    return tuple(channel.name for channel in av.AudioLayout(_USUAL_LAYOUTS[count]).channels)


@contextmanager
def _readable(path: Path) -> Iterator[os.stat_result]:
    try:
        if not stat.S_ISREG((found := path.stat()).st_mode):
            raise InputError(f"{path} is a folder, pipe or device, not a file")
        yield found
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error


def stream(
    sound: Sound, start: float | None = None, end: float | None = None, rate: int = RATE
) -> Iterator[Floats]:
    """Mono blocks of about a second, from sample `round(start * rate)` to `round(end * rate)`."""
    facts = probe(sound)
    blocks = downmixed(_native(sound, _first_second(start)), mix_weights(facts.channels))
    yield from _excerpt(resampled(blocks, facts.rate, rate), sound, start, end, rate)


def stream_channels(
    sound: Sound, start: float | None = None, end: float | None = None, rate: int | None = None
) -> Iterator[Floats]:
    """Like `stream`, as blocks of (samples, channels), by default at the track's own rate."""
    native = probe(sound).rate
    blocks = resampled(_native(sound, _first_second(start)), native, rate or native)
    yield from _excerpt(blocks, sound, start, end, rate or native)


def mix_weights(channels: Iterable[str]) -> Floats:
    """Each channel's share in a mono mix."""
    return np.array([_WEIGHTS.get(name, 1.0) for name in channels], np.float32)


def _first_second(start: float | None) -> int:
    """Reading starts on a whole second, where the grids of all sample rates meet."""
    return max(0, math.floor(start or 0) - 1)


def _native(sound: Sound, second: int) -> Iterator[Floats]:
    if isinstance(sound, tuple):
        return _from_array(*_checked(*sound), second)
    return _from_file(sound, second)


def _excerpt(
    blocks: Iterable[Floats], sound: Sound, start: float | None, end: float | None, rate: int
) -> Iterator[Floats]:
    """`blocks` begin at `_first_second(start)`."""
    skipped = _first_second(start) * rate
    first = round((start or 0) * rate) - skipped
    last = None if end is None else round(end * rate) - skipped
    name = "the array" if isinstance(sound, tuple) else sound
    empty = True
    for block in cut(blocks, first, last):
        empty = False
        yield block
    if empty and start and first != last:
        raise InputError(f"{name} ends before the start time of {start:g} s")
    if empty and first != last and not isinstance(sound, tuple):
        raise InputError(f"{name} holds no sound that can be decoded")


def load(
    sound: Sound, start: float | None = None, end: float | None = None, rate: int = RATE
) -> Floats:
    return joined(stream(sound, start, end, rate))


def resample(samples: Floats, rate: int, to: int) -> Floats:
    """Exactly `round(len(samples) * to / rate)` samples."""
    if rate == to:
        return samples
    tail = np.zeros(rate // 20, np.float32)  # pushes the last samples through the filter
    return joined(resampled([samples, tail], rate, to))[: round(len(samples) * to / rate)]


@contextmanager
def opened(source: str | os.PathLike[str]) -> Iterator[InputContainer]:
    """FFmpeg gets an open file and no protocol: a name is no URL, and a playlist opens nothing."""
    with _readable(path := Path(source)):
        file = path.open("rb")
    with file:
        if not file.peek(1):
            raise InputError(f"{path} is empty")
        try:
            container = av.open(
                file,
                "r",
                container_options={"protocol_whitelist": "none"},
                metadata_errors="replace",
            )
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{path} is not an audio or video file, or is damaged") from error
        with container:
            yield container


def sound_track(container: InputContainer, file: str | Path | SoundTrack) -> av.AudioStream:
    """The track that was selected, or else the one that a player would choose."""
    tracks = list(container.streams.audio)
    if isinstance(file, SoundTrack):
        tracks = tracks[file.number - 1 : file.number]
    if not tracks:
        raise InputError(f"{file} has no sound track")
    if not any(map(_plays, tracks)):
        raise InputError(f"{file} holds no sound that can be decoded")
    return max(filter(_plays, tracks), key=_preference)


def _plays(track: av.AudioStream) -> bool:
    return bool(track.codec_context and track.rate)


def _preference(track: av.AudioStream) -> tuple[bool, bool]:
    """The default track comes first, and a commentary or an audio description last."""
    extra = Disposition.comment | Disposition.visual_impaired
    return bool(track.disposition & Disposition.default), not track.disposition & extra


def _language(track: av.AudioStream) -> str | None:
    try:
        code = base(normalize(track.language or "und"))
    except VivavoceError:
        return None
    return None if code == "und" else code


def picture(container: InputContainer) -> av.VideoStream | None:
    """The moving picture, if any; cover art is not one."""
    moving = (s for s in container.streams.video if not s.disposition & Disposition.attached_pic)
    return next(moving, None)


def origin_s(container: InputContainer) -> float:
    """The timestamp of time zero."""
    return (container.start_time or 0) / av.time_base


def _duration(container: InputContainer) -> float | None:
    if not container.duration or container.duration < 0:
        return None
    from_zero = "matroska" in container.format.name  # it states when it ends, not how long it is
    return container.duration / av.time_base - (max(0, origin_s(container)) if from_zero else 0)


def _checked(samples: NDArray[Any], rate: int) -> tuple[NDArray[Any], int]:
    """The array as (samples, channels)."""
    samples = np.asarray(samples)
    if not isinstance(rate, int | float | np.number) or not 1000 <= rate <= 768_000:
        raise InputError(f"the sample rate must be from 1000 to 768000 Hz, not {rate!r}")
    if samples.dtype.kind != "f" and (samples.dtype.kind not in "iu" or samples.itemsize > 4):
        raise InputError(f"samples must be floats or 8, 16 or 32-bit integers, not {samples.dtype}")
    if samples.ndim == 1 or samples.size == 0:
        return samples.reshape(-1, 1), int(rate)
    if samples.ndim != 2 or min(samples.shape) > _MOST_CHANNELS:
        raise InputError(f"samples must be mono or a few channels, not of shape {samples.shape}")
    return samples.T if samples.shape[0] < samples.shape[1] else samples, int(rate)


def _from_array(samples: NDArray[Any], native: int, second: int) -> Iterator[Floats]:
    scale = 1.0 if samples.dtype.kind == "f" else 2.0 ** (8 * samples.itemsize - 1)
    middle = 1.0 if samples.dtype.kind == "u" else 0.0
    return (
        _finite(samples[first : first + native].astype(np.float32) / scale - middle)
        for first in range(second * native, len(samples), native)
    )


def _from_file(file: str | Path | SoundTrack, second: int) -> Iterator[Floats]:
    """A job reads its recording several times, so one that is short and intact is decoded once."""
    faults: list[str] = []
    blocks = _decoded(file, second, faults)
    key = _version(file), file.number if isinstance(file, SoundTrack) else None
    yield from blocks if second else _RECENT.replayed(key, blocks, faults)
    for fault in faults:
        logger.warning("%s %s", Path(file), fault)


def _decoded(file: str | Path | SoundTrack, second: int, faults: list[str]) -> Iterator[Floats]:
    with opened(file) as container:
        track = sound_track(container, file)
        native, layout = track.rate, track.layout
        # Where timestamps do not count samples (MP3, Matroska), a seek would land inexactly.
        seeks = second > 1 and track.time_base is not None and 1 / track.time_base == native
        if seeks:
            try:
                container.seek(round((origin_s(container) + second - 1) * native), stream=track)
            except av.FFmpegError:  # beyond the end
                return
        frames = _frames(container, track, faults)
        blocks = cut(_on_the_clock(frames, origin_s(container), layout, native), second * native)
        yield from map(_finite, regrouped(blocks, native))


def _frames(
    container: InputContainer, track: av.AudioStream, faults: list[str]
) -> Iterator[av.AudioFrame]:
    """All that can be decoded, and a fault if that is not all there should be."""
    heard = damaged = False
    latest_s = origin_s(container)
    tick_s = cache(lambda index: float(container.streams[index].time_base or 0))
    try:
        for packet in container.demux():
            if packet.pts is not None:
                ends = (packet.pts + (packet.duration or 0)) * tick_s(packet.stream_index)
                latest_s = max(latest_s, ends)
            if packet.stream is track:
                damaged |= packet.is_corrupt
                try:
                    frames = track.decode(packet)
                except av.FFmpegError:
                    frames, damaged = [], True
                heard |= bool(frames)
                yield from frames
    except (av.FFmpegError, OSError):
        damaged = True
    read_s, stated_s = latest_s - origin_s(container), _duration(container) or 0
    if heard and read_s < 0.98 * stated_s - 0.25:
        faults.append(f"is cut off: only {read_s:.1f} s of {stated_s:.1f} s can be read")
    elif heard and damaged:
        faults.append("is damaged or cut off; what could be read is used")


def _on_the_clock(
    frames: Iterator[av.AudioFrame], origin: float, layout: av.AudioLayout, rate: int
) -> Iterator[Floats]:
    """Blocks of (samples, channels) from time zero on, in one layout and at one rate."""
    silence = np.zeros((rate, layout.nb_channels), np.float32)
    converter, kind, position_s = av.AudioResampler(), None, 0.0
    held = av.AudioFifo()  # a call to the converter costs more than a short frame's decoding

    def converted(*, flush: bool = False) -> Iterator[Floats]:
        frames = converter.resample(held.read()) if held.samples else []
        for part in frames + (converter.resample(None) if flush else []):
            yield np.asarray(part.to_ndarray(), np.float32).reshape(-1, layout.nb_channels)

    for frame in frames:
        hole_s = 0.0 if (time := frame.time) is None else time - origin - position_s
        if hole_s < -1 or (position_s and hole_s > _LONGEST_HOLE_S):  # the clock was reset
            origin, hole_s = origin + hole_s, 0.0
        missing = round(hole_s * rate) if hole_s > (_JITTER_S if position_s else 0.01) else 0
        # Broadcasts change their format between programmes.
        previous, kind = kind, (frame.format.name, frame.layout.name, frame.sample_rate)
        if missing or kind != previous:
            yield from converted(flush=True)
            yield from (silence[: missing - done] for done in range(0, missing, rate))
            converter, held = av.AudioResampler("flt", layout, rate, threads=1), av.AudioFifo()
        position_s += missing / rate + frame.samples / frame.sample_rate
        frame.pts = None
        held.write(frame)
        if held.samples >= rate // 2:
            yield from converted()
    yield from converted(flush=True)


def _finite(samples: Floats) -> Floats:
    return np.nan_to_num(samples, nan=0.0, posinf=0.0, neginf=0.0)
