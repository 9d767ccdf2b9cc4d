"""Variants of a take. Each keeps its words, and moves their times with the sound."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import parselmouth
from parselmouth.praat import call, run
from scipy.signal import butter, fftconvolve, sosfilt
from takes import Take

from vivavoce.audio.noise import active_power, mix
from vivavoce.audio.pitch import STEP_S, track
from vivavoce.protocols import RATE, Clip, Floats
from vivavoce.text.function_words import Weight, weight
from vivavoce.text.marks import make_line

Random = np.random.Generator


def revoiced(take: Take, random: Random) -> Take:
    """As if a speaker with a shorter vocal tract and another pitch, range and pace had said it."""
    formants, median_hz, span, slower = random.uniform(
        [1.05, 150, 0.8, 0.85], [1.25, 260, 1.2, 1.2]
    )
    sound = call(_sound(take, random), "Change gender", 60, 500, formants, median_hz, span, slower)
    return _variant(take, "revoiced", sound.values[0], lambda time: time * slower)


def noisy(take: Take, noise: Floats, snr_db: float, random: Random) -> Take:
    return _variant(take, "noisy", mix(take.clip.samples, noise, snr_db, random))


def telephoned(take: Take) -> Take:
    band = butter(6, [300, 3400], "bandpass", fs=RATE, output="sos")
    return _variant(take, "telephoned", sosfilt(band, take.clip.samples))


def echoing(take: Take, random: Random) -> Take:
    time = np.arange(RATE // 2) / RATE
    response = random.normal(0, 0.02, len(time)) * np.exp(-6.9 * time / random.uniform(0.2, 0.6))
    response[0] = 1
    return _variant(
        take, "echoing", fftconvolve(take.clip.samples, response)[: len(take.clip.samples)]
    )


def degraded(take: Take, noises: Sequence[Floats], random: Random) -> Take:
    """Heard in noise, over a telephone or across a room."""
    match random.integers(4):
        case 0:
            return telephoned(take)
        case 1:
            return echoing(take, random)
    return noisy(take, noises[random.integers(len(noises))], random.uniform(7, 20), random)


def faltering(take: Take, random: Random) -> Take:
    """With a drawn-out last word, or with a hesitation or a cough after an unstressed word."""
    index = random.choice(np.flatnonzero(~take.marked))
    match random.integers(4):
        case 0:
            return interrupted(take, index, cough(take, random))
        case 1:
            return hesitating(take, index, random)
    return drawn_out(take, np.flatnonzero(~take.marked)[-1], random)


def hesitating(take: Take, index: int, random: Random) -> Take:
    silence = np.zeros(round(random.uniform(0.3, 1) * RATE))
    return interrupted(drawn_out(take, index, random), index, silence)


def stressed(take: Take, random: Random) -> Take:
    """One word longer, louder and higher, and those after it flatter and softer, as in focus."""
    words, times = take.heard.words, _times(take)
    full = np.array([weight(word.text, take.heard.language) == Weight.FULL for word in words])
    chances = (0.3 + full) * (np.diff(times)[:, 0] > 0.1) + 1e-6
    index = random.choice(len(words), p=chances / chances.sum())
    start, end = times[index]

    hz = track(take.clip.samples, RATE)
    clock = (np.arange(len(hz)) + 0.5) * STEP_S
    loudness = np.interp(
        clock, np.arange(len(take.clip.samples)) / RATE, _envelope(take.clip.samples)
    )
    nucleus = clock[np.argmax(loudness * (clock > start) * (clock < end) * (0.1 + (hz > 0)))]
    accent = np.interp(clock, nucleus + np.array([-0.14, -0.02, 0.05, 0.2]), [0, 1, 1, 0])
    accent *= np.interp(clock, [start - 0.04, start, end, end + 0.04], [0, 1, 1, 0])
    within = np.interp(clock, [start - 0.02, start + 0.02, end - 0.02, end + 0.02], [0, 1, 1, 0])
    after = np.interp(clock, [max(nucleus + 0.1, end - 0.1), max(nucleus + 0.15, end)], [0, 1])

    height, gain_db, slower, flatter, softer_db = random.uniform(
        [3, 2, 1.15, 0.2, 0], [8, 7, 1.6, 0.9, 6]
    )
    low, middle = np.quantile(hz[hz > 0], [0.15, 0.6]) if hz.any() else (100, 100)
    voiced = np.maximum(hz, 1)
    lift = height + max(0, 12 * np.log2(middle / max(np.interp(nucleus, clock, hz), low)))
    shift_st = lift * accent - flatter * after * 12 * np.log2(voiced / low)
    gains = 10 ** ((gain_db * (within + accent) / 2 - softer_db * after) / 20)
    varied = _resynthesized(
        take, "stressed", hz * 2 ** (shift_st / 12), gains, (start, end, slower), random
    )
    return replace(varied, marked=np.arange(len(words)) == index)


def drawn_out(take: Take, index: int, random: Random) -> Take:
    """A word that is only prolonged, as before a stop or in hesitation."""
    start, end = _times(take)[index]
    hz = track(take.clip.samples, RATE)
    span = (start + (end - start) * random.uniform(0, 0.4), end, random.uniform(1.6, 2.6))
    return _resynthesized(take, "drawn out", hz, np.ones(len(hz)), span, random)


def interrupted(take: Take, index: int, sound: Floats) -> Take:
    """With a cough, a hum or a silence after a word."""
    at = _times(take)[index, 1]
    samples = np.insert(take.clip.samples, min(round(at * RATE), len(take.clip.samples)), sound)
    later = len(sound) / RATE
    words = [word.shifted(later * (k > index)) for k, word in enumerate(take.heard.words)]
    clip = Clip(samples.astype(np.float32), take.clip.start)
    return replace(
        take,
        changes=(*take.changes, "interrupted"),
        clip=clip,
        heard=make_line(words, take.heard.language),
    )


def cough(take: Take, random: Random) -> Floats:
    """A synthetic one: two bursts of shaped noise, louder than the speech."""
    time = np.arange(round(0.22 * RATE)) / RATE
    envelope = np.tile(np.minimum(time / 0.008, 1) * np.exp(-time / 0.05), 2)
    band = butter(2, [250, 2500], "bandpass", fs=RATE, output="sos")
    burst = sosfilt(band, random.normal(size=len(envelope))) * envelope
    burst *= 2 * np.sqrt(active_power(take.clip.samples) / np.mean(burst**2))
    return np.pad(burst, RATE // 10)


def _resynthesized(
    take: Take,
    change: str,
    hz: Floats,
    gains: Floats,
    span: tuple[float, float, float],
    random: Random,
) -> Take:
    """PSOLA to a pitch and a gain for each frame, with one span (start, end, factor) stretched."""
    sound = _sound(take, random)
    clock = (np.arange(len(hz)) + 0.5) * STEP_S
    sound.values[0] *= np.interp(sound.xs(), clock, gains)
    manipulation = call(sound, "To Manipulation", STEP_S, 60, 600)
    pitch = call("Create PitchTier", "pitch", 0, sound.duration)
    for time, value in zip(clock[hz > 0][::2], hz[hz > 0][::2], strict=True):
        call(pitch, "Add point", time, float(value))
    start, end, factor = span
    durations = call("Create DurationTier", "durations", 0, sound.duration)
    for time, value in ((start - 1e-3, 1), (start, factor), (end, factor), (end + 1e-3, 1)):
        call(durations, "Add point", time, value)
    if hz.any():
        call([pitch, manipulation], "Replace pitch tier")
    call([durations, manipulation], "Replace duration tier")
    samples = call(manipulation, "Get resynthesis (overlap-add)").values[0]
    return _variant(
        take, change, samples, lambda t: t + (factor - 1) * (np.clip(t, start, end) - start)
    )


def _variant(take: Take, change: str, samples: np.ndarray, warp=lambda time: time) -> Take:
    times = warp(_times(take)).tolist()
    words = [replace(w, start=a, end=b) for w, (a, b) in zip(take.heard.words, times, strict=True)]
    clip = Clip(samples[: 29 * RATE].astype(np.float32))
    return replace(
        take,
        changes=(*take.changes, change),
        clip=clip,
        heard=make_line(words, take.heard.language),
    )


def _times(take: Take) -> np.ndarray:
    return np.array([(word.start, word.end) for word in take.heard.words]) - take.clip.start


def _sound(take: Take, random: Random) -> parselmouth.Sound:
    run(f"random_initializeWithSeedUnsafelyButPredictably: {random.integers(1 << 30)}")
    return parselmouth.Sound(take.clip.samples.astype(np.float64), RATE)


def _envelope(samples: Floats) -> Floats:
    return fftconvolve(samples**2, np.hanning(RATE // 12), "same")
