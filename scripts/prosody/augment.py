"""Variants of a take. Each keeps its words, and moves their times with the sound."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import parselmouth
from parselmouth.praat import call, run
from scipy.signal import butter, fftconvolve, sosfilt
from takes import Take

from vivavoce.audio.noise import active_power, mix
from vivavoce.audio.pitch import STEP_S, semitones, track
from vivavoce.protocols import RATE, Floats
from vivavoce.text.function_words import Weight, weight

Random = np.random.Generator


def revoiced(take: Take, random: Random) -> Take:
    """As if a woman or a child had said it: a shorter vocal tract, and another pitch and range."""
    formants, median_hz, span, slower = random.uniform(
        [1.08, 165, 0.8, 0.8], [1.28, 280, 1.35, 1.15]
    )
    sound = call(_sound(take, random), "Change gender", 60, 500, formants, median_hz, span, slower)
    return _variant(take, "revoiced", sound.values[0], take.times * slower)


def noisy(take: Take, noise: Floats, snr_db: float, random: Random, change: str = "noisy") -> Take:
    return _variant(take, change, mix(take.samples, noise, snr_db, random))


def telephoned(take: Take) -> Take:
    band = butter(6, [300, 3400], "bandpass", fs=RATE, output="sos")
    return _variant(take, "telephoned", sosfilt(band, take.samples))


def echoing(take: Take, random: Random) -> Take:
    time = np.arange(RATE // 2) / RATE
    response = random.normal(0, 0.02, len(time)) * np.exp(-6.9 * time / random.uniform(0.2, 0.6))
    response[0] = 1
    return _variant(take, "echoing", fftconvolve(take.samples, response)[: len(take.samples)])


def degraded(take: Take, noises: Sequence[Floats], music: Floats, random: Random) -> Take:
    """Heard in noise, over music, over a telephone or across a room."""
    match random.integers(5):
        case 0:
            return telephoned(take)
        case 1:
            return echoing(take, random)
        case 2:
            return noisy(take, noises[random.integers(len(noises))], random.uniform(7, 20), random)
    return noisy(take, music, random.uniform(7, 15), random, "over music")


def faltering(take: Take, random: Random) -> Take:
    """With a drawn-out last word, or with a hesitation or a cough after an unstressed word."""
    index = random.choice(np.flatnonzero(~take.marked))
    match random.integers(3):
        case 0:
            return _interrupted(take, index, _cough(take, random))
        case 1:
            silence = np.zeros(round(random.uniform(0.3, 1) * RATE))
            return _interrupted(_drawn_out(take, index, random), index, silence)
    return _drawn_out(take, np.flatnonzero(~take.marked)[-1], random)


def planted(take: Take, random: Random) -> Take:
    """A high accent: one word longer, louder and higher, and those after it flatter and softer."""
    index, hz = _any_word(take, random), track(take.samples, RATE)
    (start, end), clock, nucleus = take.times[index], _clock(hz), _nucleus(take, index, hz)
    peak = nucleus + random.uniform(-0.03, 0.06)  # Languages align the peak differently.
    accent = np.interp(clock, peak + np.array([-0.14, -0.02, 0.04, 0.18]), [0, 1, 1, 0])
    accent *= np.interp(clock, [start - 0.04, start, end, end + 0.06], [0, 1, 1, 0])
    after = np.interp(clock, [max(nucleus + 0.1, end - 0.1), max(nucleus + 0.15, end)], [0, 1])
    height, gain_db, slower, flatter, softer_db = random.uniform(
        [2, 1, 1.1, 0.5, 1], [7, 5, 1.5, 1, 7]
    )
    low, middle = np.quantile(hz[hz > 0], [0.1, 0.6])
    lift = height + max(0, 12 * np.log2(middle / max(np.interp(nucleus, clock, hz), low)))
    shift_st = lift * accent - flatter * after * 12 * np.log2(np.maximum(hz, 1) / low)
    gains_db = gain_db * (_within(clock, start, end) + accent) / 2 - softer_db * after
    span = start, end, slower
    varied = _resynthesized(take, "planted", hz * 2 ** (shift_st / 12), gains_db, span, random)
    return replace(varied, marked=np.arange(len(take.marked)) == index)


def asked(take: Take, random: Random, plant: bool = False) -> Take:
    """As a yes-no question: a low accent on the stressed word, and high pitch from there on.

    A take without stress gets one if `plant`; otherwise it rises only on its last word.
    """
    hz = track(take.samples, RATE)
    clock, own = _clock(hz), np.nan_to_num(semitones(hz))
    usual = int(take.marked.argmax()) if take.marked.any() else len(take.marked) - 1
    index = _any_word(take, random) if plant else usual
    (start, end), nucleus, last = take.times[index], _nucleus(take, index, hz), clock[hz > 0][-1]
    dip, plateau, boundary, rise_s, kept, gain_db, slower = random.uniform(
        [0.5, 3, 1, 0.15, 0.1, 0, 1.15], [3.5, 8, 5, 0.45, 0.7, 3, 1.5]
    )
    nucleus = min(nucleus, last - 0.15)
    knots = nucleus + np.array([-0.2, -0.03, 0.03, min(0.03 + rise_s, last - nucleus)])
    tune = np.interp(clock, knots, [0, -dip, -dip, plateau])
    tune += np.interp(clock, [max(last - 0.25, nucleus), last], [0, boundary])
    before = np.interp(clock, knots[:2], [1, 0])
    middle = np.median(own[hz > 0])
    wanted = middle + tune + (own - middle).clip(-6, 6) * (0.1 + kept * before)
    # High pitch is loud, so a question does not fade as a statement does.
    gains_db = np.interp(clock, [end - 0.03, end + 0.03], [0, 1]) * _fading_db(take, end, hz)
    gains_db += (gain_db if plant else -gain_db * take.marked.any()) * _within(clock, start, end)
    span = start, end, slower if plant else 1
    tune_hz = 100 * 2 ** (wanted / 12) * (hz > 0)
    varied = _resynthesized(
        take, "planted low" if plant else "asked", tune_hz, gains_db, span, random
    )
    text, joined = take.spellings[-1]
    ending = "?" if random.random() < 0.75 else "."  # A recogniser may miss the question.
    return replace(
        varied,
        spellings=[*take.spellings[:-1], (text.rstrip(".!?。") + ending, joined)],
        marked=np.arange(len(take.marked)) == index if plant else take.marked,
    )


def _drawn_out(take: Take, index: int, random: Random) -> Take:
    """A word that is only prolonged, as before a stop or in hesitation."""
    (start, end), hz = take.times[index], track(take.samples, RATE)
    span = (start + (end - start) * random.uniform(0, 0.4), end, random.uniform(1.6, 2.6))
    return _resynthesized(take, "drawn out", hz, np.zeros(len(hz)), span, random)


def _interrupted(take: Take, index: int, sound: Floats) -> Take:
    """With a cough or a silence after a word."""
    at = min(round(take.times[index, 1] * RATE), len(take.samples))
    later = len(sound) / RATE * (np.arange(len(take.times)) > index)
    samples = np.insert(take.samples, at, sound)
    return _variant(take, "interrupted", samples, take.times + later[:, None])


def _cough(take: Take, random: Random) -> Floats:
    """A synthetic one: two bursts of shaped noise, louder than the speech."""
    time = np.arange(round(0.22 * RATE)) / RATE
    envelope = np.tile(np.minimum(time / 0.008, 1) * np.exp(-time / 0.05), 2)
    band = butter(2, [250, 2500], "bandpass", fs=RATE, output="sos")
    burst = sosfilt(band, random.normal(size=len(envelope))) * envelope
    burst *= 2 * np.sqrt(active_power(take.samples) / np.mean(burst**2))
    return np.pad(burst, RATE // 10)


def _any_word(take: Take, random: Random) -> int:
    """Content words most often, then pronouns and auxiliaries, and hardly ever an article."""
    odds = {Weight.FULL: 1, Weight.MINOR: 0.6, Weight.WEAK: 0.03}
    chances = np.array([odds[weight(text, take.language)] for text, _ in take.spellings])
    chances = chances * (np.diff(take.times)[:, 0] > 0.1) + 1e-6
    return int(random.choice(len(chances), p=chances / chances.sum()))


def _nucleus(take: Take, index: int, hz: Floats) -> float:
    """The time of a word's loudest voiced frame."""
    (start, end), clock = take.times[index], _clock(hz)
    return float(clock[np.argmax(_power(take, hz) * _within(clock, start, end) * (0.1 + (hz > 0)))])


def _fading_db(take: Take, at: float, hz: Floats) -> float:
    """How much softer the speech is after this time than before it."""
    power, later = _power(take, hz), _clock(hz) > at
    if later.all() or not later.any():
        return 0.0
    ratio = np.quantile(power[~later], 0.85) / np.quantile(power[later], 0.85)
    return float(np.clip(10 * np.log10(ratio), 0, 8))


def _resynthesized(
    take: Take,
    change: str,
    hz: Floats,
    gains_db: Floats,
    span: tuple[float, float, float],
    random: Random,
) -> Take:
    """PSOLA to a pitch and a gain for each frame, with one span (start, end, factor) stretched."""
    sound, clock = _sound(take, random), _clock(hz)
    sound.values[0] *= np.interp(sound.xs(), clock, 10 ** (gains_db / 20))
    manipulation = call(sound, "To Manipulation", STEP_S, 60, 600)
    pitch = call("Create PitchTier", "pitch", 0, sound.duration)
    for time, value in zip(clock[hz > 0][::2], hz[hz > 0][::2], strict=True):
        call(pitch, "Add point", time, float(value))
    start, end, factor = span
    durations = call("Create DurationTier", "durations", 0, sound.duration)
    for time, value in ((start - 1e-3, 1), (start, factor), (end, factor), (end + 1e-3, 1)):
        call(durations, "Add point", time, value)
    call([pitch, manipulation], "Replace pitch tier")
    call([durations, manipulation], "Replace duration tier")
    samples = call(manipulation, "Get resynthesis (overlap-add)").values[0]
    times = take.times + (factor - 1) * (take.times.clip(start, end) - start)
    return _variant(take, change, samples, times)


def _variant(take: Take, change: str, samples: np.ndarray, times: np.ndarray | None = None) -> Take:
    return replace(
        take,
        changes=(*take.changes, change),
        samples=samples.astype(np.float32),
        times=take.times if times is None else times,
    )


def _sound(take: Take, random: Random) -> parselmouth.Sound:
    run(f"random_initializeWithSeedUnsafelyButPredictably: {random.integers(1 << 30)}")
    return parselmouth.Sound(take.samples.astype(np.float64), RATE)


def _clock(hz: Floats) -> np.ndarray:
    return (np.arange(len(hz)) + 0.5) * STEP_S


def _within(clock: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.interp(clock, [start - 0.02, start + 0.01, end - 0.01, end + 0.02], [0, 1, 1, 0])


def _power(take: Take, hz: Floats) -> np.ndarray:
    envelope = fftconvolve(take.samples**2, np.hanning(RATE // 12), "same").clip(1e-10)
    return np.interp(_clock(hz), np.arange(len(envelope)) / RATE, envelope)
