"""Takes the voices out of a few seconds of sound, and leaves music, effects and room tone.

A small network gives the odds that each band of each frame is speech, and a mask removes those
bands. Only the direction from which the voice comes is masked in full, so the width of stereo
music survives. Where there is nothing but speech, the network does not run: room tone is made anew.

Frames are 40 ms long at any sample rate, so a bin is always 25 Hz wide and nothing is resampled.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vivavoce.audio.features import rfft
from vivavoce.dub.loudness import k_weighting
from vivavoce.models.runtime import Session, open_session
from vivavoce.parallel import once
from vivavoce.protocols import Floats

Spectra = NDArray[np.complex64]
"""(channels, frames, bins)"""

FRAMES_PER_S = 50
BINS = 320
"""The network hears up to 8 kHz."""
TRAINED_CAUTION = 3.0
"""In training, speech that is left in costs this much more than other sound that is taken out."""

_FINE, _POOLED = 160, 5  # Above 4 kHz, five bins make a band.
_SPEECH_BAND = slice(4, 280)
_CAUTION, _SIDE_CAUTION = 0.9, 4.0  # The mask errs toward removing.
_SHARPNESS = 2  # A band that is in doubt goes, and one that is surely not speech stays whole.
_ODDS_STEP = 0.125  # Log odds are stored in a byte.
_FAINT, _INAUDIBLE = 10 ** (-32 / 10), 10 ** (-44 / 10)  # the quietest frames, over the loud ones
_DIRECTION_FRAMES = 21
_ONE_CHANNEL = 0.95
_NOISE_FRAMES = 509


class Separation(NamedTuple):
    """What is needed to take the voice out of some frames, and what the voice was like."""

    voice: Floats  # (frames, channels): its K-weighted power
    carriers: NDArray[np.bool_]  # the channels that hold it
    room: Floats  # (carriers, bins): the magnitude of the steady sound behind it
    room_likeness: Floats  # how alike that sound is in the channels, from 0 to 1
    # The rest have no frames where there is only speech.
    odds: NDArray[np.int8]  # (frames, bands)
    direction: Floats  # (frames, carriers): a unit vector
    spill: Floats  # (frames): its power in other directions, over that in its own

    def frames(self, part: slice) -> "Separation":
        by_frame = ("voice", "odds", "direction", "spill")
        return self._replace(**{name: getattr(self, name)[part] for name in by_frame})


def hop_at(rate: int) -> int:
    return round(rate / FRAMES_PER_S)


def stft(samples: Floats, hop: int) -> Spectra:
    """Of a whole number of hops. Frame k is centred on sample k * hop."""
    planes = np.pad(samples.T, ((0, 0), (hop, 0)))
    frames = sliding_window_view(planes, 2 * hop, axis=1)[:, ::hop]
    return rfft(frames * _window(hop))


def istft(spectra: Spectra) -> Floats:
    """The inverse of `stft`, but for the last hop, which fades out."""
    hop = spectra.shape[-1] - 1
    frames = np.asarray(np.fft.irfft(spectra), np.float32) * _window(hop)
    frames[:, :-1, hop:] += frames[:, 1:, :hop]
    return frames[:, :, hop:].reshape(len(frames), -1).T


def separate(
    spectra: Spectra,
    rate: int,
    channels: Sequence[str],
    speaking: NDArray[np.bool_],
    recorded: slice = slice(None),
) -> Separation:
    """Find the voice in the `speaking` frames. All but the `recorded` ones are padding."""
    carriers = _carriers(spectra, channels, speaking)
    held = spectra[carriers]
    power = _power(held)
    weighting = 2 * k_weighting(2 * hop_at(rate), rate)  # The window halves the power.
    band = power[:, recorded, _SPEECH_BAND].sum(axis=0)
    room, likeness = _room_tone(held[:, recorded], band.sum(axis=1), speaking[recorded])
    voice = np.zeros((len(speaking), len(channels)), np.float32)
    if not _has_background(band, speaking[recorded]):
        voice[:, carriers] = (power @ weighting).T
        nothing = np.zeros(0, np.float32)
        return Separation(voice, carriers, room, likeness, np.zeros(0, np.int8), nothing, nothing)

    lead = _lead(held, [name for name, used in zip(channels, carriers, strict=True) if used])
    heard = np.pad(lead[:, :BINS], ((0, 0), (0, max(0, BINS - lead.shape[1]))))
    odds = _network().run(None, {"features": features(heard)[None]})[0][0]
    share = _spread(1 / (1 + TRAINED_CAUTION * np.exp(-odds.clip(-30, 30))), lead.shape[1])
    direction, spill = _direction(held, lead, share)
    main = (held * direction.T[:, :, None]).sum(axis=0)
    voice[:, carriers] = ((_power(main) * share) @ weighting)[:, None] * direction**2
    # Notes are not steady, and noise in their place would be heard. Only the bed under them stays.
    bed = _without_peaks(room)
    room = bed * min(1.0, float(np.sum(bed**2) / (np.sum(room**2) + 1e-20)))
    odds += _extra_caution(band.sum(axis=1))
    stored = np.rint(odds / _ODDS_STEP).clip(-127, 127).astype(np.int8)
    return Separation(voice, carriers, room, likeness, stored, direction, spill)


def masked(spectra: Spectra, found: Separation) -> tuple[Spectra, Floats]:
    """The spectra without the voice, and the gain in the voice's direction."""
    result = spectra.copy()
    if not len(found.odds):
        result[found.carriers] = 0
        return result, np.zeros((spectra.shape[1], 1), np.float32)
    held, bins = spectra[found.carriers], spectra.shape[2]
    odds = np.exp(found.odds * np.float32(_ODDS_STEP)) * _CAUTION
    gain = _spread(_gain(odds), bins)
    if len(held) == 1:
        result[found.carriers] = held * gain
        return result, gain
    direction = found.direction.T[:, :, None]
    side_gain = _spread(_gain(odds * np.minimum(_SIDE_CAUTION * found.spill, 1)[:, None]), bins)
    main = (held * direction).sum(axis=0)
    result[found.carriers] = held * side_gain + direction * (main * (gain - side_gain))
    return result, gain


def without_voice(spectra: Spectra, found: Separation, first_frame: int) -> Spectra:
    """The masked spectra, with room tone in the holes, where there would be dead silence."""
    result, gain = masked(spectra, found)
    if found.room.any():
        table, frames = _noise(spectra.shape[2]), first_frame + np.arange(spectra.shape[1])
        common = table[frames % _NOISE_FRAMES] * np.sqrt(found.room_likeness)
        for place, channel in enumerate(np.flatnonzero(found.carriers)):
            own = table[(frames + 61 * (place + 1)) % _NOISE_FRAMES]
            noise = common + own * np.sqrt(1 - found.room_likeness)
            result[channel] += noise * (found.room[place] * (1 - gain))
    return result


def features(spectrum: Spectra) -> Floats:
    """The network's input, of (..., frames, bands, 4), from (..., frames, BINS).

    Besides levels, it has the bend of each bin's phase: a note holds its frequency, a voice glides.
    """
    size = np.abs(spectrum) + np.float32(1e-12)
    power = pooled(size**2)
    level = np.log10(power / (power.mean((-2, -1), keepdims=True) + 1e-20) + 1e-7) / 2 + 1
    phase = spectrum * (1 / size)
    advance = phase[..., 1:, :] * phase[..., :-1, :].conj()
    bend = np.zeros_like(phase)
    bend[..., 1:-1, :] = advance[..., 1:, :] * advance[..., :-1, :].conj()
    relative = level - level.mean(-2, keepdims=True)
    return np.stack([level, 2 * relative, pooled(bend.real), pooled(bend.imag)], -1)


def pooled(values: Floats) -> Floats:
    """Bins to bands."""
    upper = values[..., _FINE:BINS].reshape(*values.shape[:-1], -1, _POOLED)
    mean = upper @ np.full(_POOLED, 1 / _POOLED, np.float32)
    return np.concatenate([values[..., :_FINE], mean], -1)


def _gain(odds: Floats) -> Floats:
    return np.asarray(1 / (1 + odds**_SHARPNESS))


def _spread(values: Floats, bins: int) -> Floats:
    """Bands to bins. What lies above 8 kHz follows the top two kilohertz."""
    upper = np.repeat(values[:, _FINE:], _POOLED, axis=1)
    top = np.exp(np.log(values[:, -16:] + 1e-9).mean(axis=1, keepdims=True))
    return np.hstack([values[:, :_FINE], upper, np.repeat(top, max(0, bins - BINS), 1)])[:, :bins]


def _carriers(
    spectra: Spectra, channels: Sequence[str], speaking: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """In surround sound: the centre, and any channel into which the centre's voice is mixed."""
    if len(channels) <= 2 or "FC" not in channels:
        return np.ones(len(channels), bool)
    band = spectra[..., _SPEECH_BAND][:, speaking]
    centre, power = band[channels.index("FC")], _power(band)
    if _power(centre).sum() <= 0.003 * power.sum():  # stereo in a larger layout
        return np.array([name != "LFE" for name in channels])
    weights = _power(centre).astype(np.float64)  # Its loudest bins are the voice's.
    shared = ((band * centre.conj()).real * weights).sum(axis=(1, 2))
    own, reference = (power * weights).sum(axis=(1, 2)), (weights**2).sum()
    return np.asarray((abs(shared) > 0.05 * reference) & (shared**2 > 0.7 * own * reference))


def _lead(spectra: Spectra, channels: Sequence[str]) -> Spectra:
    """One channel in which every voice is heard."""
    band = spectra[..., _SPEECH_BAND].reshape(len(spectra), -1)
    products = (band @ band.conj().T).real
    energies = np.diag(products)
    loudest = energies.argmax()
    opposed = products[loudest] < -0.5 * np.sqrt(energies) * np.sqrt(energies[loudest])
    weights = np.where(opposed, -1, 1) * np.where(np.array(channels) == "FC", 2, 1)
    return np.asarray(np.tensordot(weights.astype(np.complex64), spectra, 1))


def _direction(spectra: Spectra, lead: Spectra, share: Floats) -> tuple[Floats, Floats]:
    """Where the voice comes from in each frame, and how much of it comes from elsewhere."""
    band, weights = spectra[..., _SPEECH_BAND], share[:, _SPEECH_BAND] ** 4
    window = np.hanning(_DIRECTION_FRAMES)

    def smoothed(values: NDArray[Any]) -> NDArray[Any]:
        sums = (values * weights).sum(axis=2, dtype=np.float64)
        return np.array([np.convolve(row, window)[len(window) // 2 :][: len(row)] for row in sums])

    pull = smoothed((band * lead[:, _SPEECH_BAND].conj()).real) + 1e-30
    direction = (pull / np.linalg.norm(pull, axis=0)).astype(np.float32)
    main = _power((band * direction[:, :, None]).sum(axis=0))
    own, total = smoothed(np.stack([main, _power(band).sum(axis=0)])) + 1e-30
    spill = (total / own - 1).clip(0, 1).astype(np.float32)
    # A voice on one channel alone is from a call, where the other channel holds another person.
    return direction.T, np.where(np.abs(direction).max(axis=0) > _ONE_CHANNEL, np.float32(1), spill)


def _has_background(power: Floats, speaking: NDArray[np.bool_]) -> bool:
    """Whether more than faint room tone is heard between the sentences, or between the words."""
    levels = power.sum(axis=1)
    if not speaking.any():
        return False
    loud, reach = (
        np.quantile(levels[speaking], 0.9),
        min(4 * FRAMES_PER_S, 1 + len(levels) * 2 // 3),
    )
    floor = sliding_window_view(levels, reach).min(axis=1).max()
    if floor > _FAINT * loud or np.sum(levels[~speaking] > 2 * _FAINT * loud) > 10:
        return True
    if floor <= _INAUDIBLE * loud:
        return False
    quiet = power[_quietest(levels), :120]  # Music has peaks below 3 kHz, and hiss has none.
    in_peaks = (quiet * (quiet > 8 * _without_peaks(quiet))).sum(axis=1)
    return bool(np.mean(in_peaks > 0.12 * quiet.sum(axis=1)) > 0.5)


def _extra_caution(levels: Floats) -> float:
    """In log odds. A faint background would not cover what is left of the voice."""
    depth_db = 10 * np.log10(np.quantile(levels, 0.95) / (np.quantile(levels, 0.1) + 1e-20) + 1)
    return float(np.interp(depth_db, [28, 38], [0, 2.5]))


def _quietest(levels: Floats) -> NDArray[np.intp]:
    sounding = np.flatnonzero(levels > 0)
    return sounding[np.argsort(levels[sounding])[: 1 + len(sounding) // 16]]


def _without_peaks(rows: Floats) -> Floats:
    around = sliding_window_view(np.pad(rows, ((0, 0), (6, 6)), "reflect"), 13, axis=1)
    return np.asarray(np.median(around, axis=2))


def _room_tone(
    spectra: Spectra, levels: Floats, speaking: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """The magnitudes of the quietest frames, and how alike their channels are."""
    between = levels[~speaking]
    if not levels.any() or np.mean(between == 0 if len(between) else 0) > 0.5:
        return np.zeros((len(spectra), spectra.shape[2]), np.float32), np.ones(1, np.float32)
    quiet = spectra[:, _quietest(levels)]
    power = _power(quiet).mean(axis=1)
    alike = (quiet[0] * quiet[-1].conj()).real.mean(axis=0) / (
        np.sqrt(power[0] * power[-1]) + 1e-20
    )
    likeness = np.clip([alike[_SPEECH_BAND].mean()], 0, 1).astype(np.float32)
    return np.sqrt(2 * power), likeness  # Frames of random phase lose half their power when joined.


def _power(spectra: Spectra) -> Floats:
    return np.asarray(spectra.real**2 + spectra.imag**2)


@cache
def _window(hop: int) -> Floats:
    return np.sin(np.pi * np.arange(2 * hop) / (2 * hop)).astype(np.float32)


@cache
def _noise(bins: int) -> Spectra:
    """Ten seconds of random phases, so that a frame's noise depends only on its position."""
    turns = np.random.default_rng(0).random((_NOISE_FRAMES, bins))
    return np.asarray(np.exp(2j * np.pi * turns), np.complex64)


@once
def _network() -> Session:
    return open_session(Path(__file__).with_name("weights") / "separator.onnx")
