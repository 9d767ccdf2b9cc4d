"""When each word was said: from where Whisper's decoder looked, trimmed to the sound."""

import codecs
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio.features import frames
from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.engine import Span
from vivavoce.backends.whisper.search import Hypothesis
from vivavoce.backends.whisper.spec import FRAME_S
from vivavoce.backends.whisper.vocabulary import Vocabulary
from vivavoce.document import Word
from vivavoce.protocols import RATE, Clip, Floats
from vivavoce.text.script import to_script
from vivavoce.text.syllables import syllables
from vivavoce.text.words import split_words

_STEP_S = 0.01
_LEAD_S = 0.016  # by which attention runs ahead of the sound
_REACH_S = 0.035
_RESTING_S = 0.04  # Attention that finds nothing to look at rests on the first frame.
_SHORTEST_S = 0.02
_LONGEST_S, _LONGEST_SYLLABLE_S = 0.8, 0.3  # of a drawn-out word, and more for each syllable
_CLOSURE_S = 0.2  # A shorter silence may be a stop consonant inside a word.
_SKIPPED_S = 1.8  # of sound without a token
_PHRASE_S = 0.5  # Anything shorter may be a breath or a cough.
_CLEAN_DB = 40  # between a clip's loudest and quietest frames
# Whisper often leaves these half-width.
_AFTER_HAN = re.compile("(?<=[》」』\u3041-\u9fff])[,?!:;]")
_SMALL_FORMS = str.maketrans("﹐﹑﹖", "，，，")  # In Cantonese it writes these for a comma.


def timed_words(
    hypothesis: Hypothesis, vocabulary: Vocabulary, clip: Clip, language: str, encoding: Encoding
) -> list[Word]:
    pieces = [vocabulary.piece(token) for token in hypothesis.tokens]
    words, owners = _words(pieces, language)
    if not words:
        return []
    attention = _attention(hypothesis, clip)
    entries = _onsets(attention, _monotonic_entries(_shares(attention))) * FRAME_S + _LEAD_S
    # Words that share a token share its time.
    starts = _snapped(np.interp(owners, np.arange(len(entries)), entries), encoding.early)
    gaze = np.interp(owners, np.arange(len(entries)), _peaks(attention))
    if gaze[0] < _RESTING_S and len(words) > 1:  # It tells nothing, so go by the sound.
        sounding = np.flatnonzero(_sounding(clip)[: round(starts[1] / _STEP_S)])
        gaze[0] = np.median(sounding) * _STEP_S if len(sounding) else gaze[0]
    spans = _trimmed(starts, gaze, silences(clip), clip.duration)
    timed = []
    for word, (start, end), looked in zip(words, spans, gaze.tolist(), strict=True):
        # Music or laughter leaves no pause at which it would end.
        latest = max(start, looked) + _LONGEST_S + _LONGEST_SYLLABLE_S * syllables(word.text)
        timed.append(replace(word, start=clip.start + start, end=clip.start + min(end, latest)))
    return timed


def timed_tokens(
    hypothesis: Hypothesis, vocabulary: Vocabulary, clip: Clip
) -> tuple[tuple[str, float], ...]:
    """Each token's text, and the time that it looked at. In a translation, times may go back."""
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    texts = (decoder.decode(vocabulary.piece(token)) for token in hypothesis.tokens)
    times = clip.start + _peaks(_attention(hypothesis, clip))[:-1]
    return tuple(zip(texts, times.round(2).tolist(), strict=True))


def word_states(
    layers: Iterable[Floats], words: Sequence[Word], start: float, weights: Floats | None = None
) -> Floats:
    """Each layer's mean over each word, side by side. `weights` has one for each frame."""
    states = np.concatenate(list(layers), axis=1)
    weights = np.ones(len(states), np.float32) if weights is None else weights
    rows = []
    for word in words:
        assert word.start is not None and word.end is not None
        first = min(int((word.start - start) / FRAME_S), len(states) - 1)
        own = slice(first, min(max(first + 1, round((word.end - start) / FRAME_S)), len(states)))
        rows.append(weights[own] @ states[own] / weights[own].sum())
    return np.array(rows, np.float32).reshape(len(words), states.shape[1])


def stress_states(layers: Iterable[Floats], words: Sequence[Word], clip: Clip) -> Floats:
    """`word_states` by loudness, since stress lies in the vowels, and none in a mistimed pause."""
    hop = round(FRAME_S * RATE)
    power = np.square(frames(np.pad(clip.samples, (0, 3 * hop)), hop, hop)).mean(axis=1)
    return word_states(layers, words, clip.start, (power + 1e-14) ** 0.3)


def skips_speech(hypothesis: Hypothesis, clip: Clip) -> bool:
    """Whether no token attended to a long stretch of sound, or to a whole phrase."""
    sound = np.cumsum(_sounding(clip)) * _STEP_S
    looked = np.sort(_attention(hypothesis, clip)[:-1].mean(axis=1).argmax(axis=1) * FRAME_S)
    heard = np.interp(looked, np.arange(len(sound)) * _STEP_S, sound)
    return bool(np.diff(heard, prepend=0, append=sound[-1]).max() > _SKIPPED_S) or any(
        end - begin >= _PHRASE_S and not np.any((looked > begin - 0.1) & (looked < end))
        for begin, end in phrases(clip)
    )


def phrases(clip: Clip) -> list[Span]:
    """Where the detectors found speech, in seconds from the clip's start."""
    spans = ((max(a, clip.start), min(b, clip.end)) for a, b in clip.speech or ())
    return [(a - clip.start, b - clip.start) for a, b in spans if b - a > 0.1]


def silences(clip: Clip) -> list[Span]:
    """Stretches without speech, in seconds from the clip's start."""
    edges = np.flatnonzero(np.diff(~_sounding(clip), prepend=False, append=False))
    return [(begin * _STEP_S, end * _STEP_S) for begin, end in edges.reshape(-1, 2).tolist()]


def _sounding(clip: Clip) -> NDArray[np.bool_]:
    """Every 10 ms, whether there is speech. Over a background, the level alone cannot tell."""
    hop, samples = round(_STEP_S * RATE), clip.samples
    # Pre-emphasis lets a weak fricative count, and keeps hum from counting.
    emphasized = np.append(samples[1:] - np.float32(0.9) * samples[:-1], np.zeros(hop, np.float32))
    level = 10 * np.log10(np.square(frames(emphasized, 2 * hop, hop)).mean(axis=1) + 1e-14)
    floor, top = np.percentile(level, [3, 95])
    loud = level > np.clip(floor + 7, top - 34, top - 14)
    if top - floor < _CLEAN_DB and (spoken := phrases(clip)):
        times = np.arange(len(level)) * _STEP_S
        loud &= np.any([(times > begin - 0.06) & (times < end) for begin, end in spoken], axis=0)
    # A click is not speech: sound must last three frames.
    lasting = np.convolve(loud, np.ones(3))[1:-1] == 3
    return np.convolve(lasting, np.ones(3))[1:-1] > 0


def _words(pieces: Sequence[bytes], language: str) -> tuple[Sequence[Word], list[float]]:
    """The words, and where each begins, counted in tokens."""
    spelled = b"".join(pieces).decode(errors="surrogateescape")
    offsets = np.cumsum([0, *(len(c.encode(errors="surrogateescape")) for c in spelled)])[:-1]
    whole = [index for index, c in enumerate(spelled) if not "\udc80" <= c <= "\udcff"]
    text = "".join(spelled[index] for index in whole)
    # A word's space is said with it, so a token begins at its first visible byte.
    ends = np.cumsum([len(piece) for piece in pieces])
    begins = ends - [len(piece.lstrip()) for piece in pieces]
    places = np.interp(offsets[whole], [*begins, len(b"".join(pieces))], range(len(pieces) + 1))
    places = places[[not character.isspace() for character in text]]
    text = to_script(text, language).translate(_SMALL_FORMS)
    text = _AFTER_HAN.sub(lambda mark: chr(ord(mark[0]) + 0xFEE0), text)
    if not any(character.isalnum() for character in text):
        return [], []
    words = split_words(text, language)
    firsts = np.cumsum([0, *(len("".join(word.text.split())) for word in words)])[:-1]
    return words, places[np.minimum(firsts, len(places) - 1)].tolist()


def _attention(hypothesis: Hypothesis, clip: Clip) -> Floats:
    """[tokens and the end, heads, frames of the clip]."""
    return np.stack(hypothesis.attention)[:, :, : max(1, round(clip.duration / FRAME_S))]


def _shares(attention: Floats) -> Floats:
    """How much each frame belongs to each token, so that every frame has equal say."""
    mean = attention.mean(axis=1)
    return np.asarray(mean / (np.linalg.norm(mean, axis=0) + 1e-12), np.float32)


def _onsets(attention: Floats, entries: NDArray[np.int64]) -> NDArray[np.float64]:
    """Where each token's own attention rises.

    The path changes tokens halfway between their peaks, which gives the end of a drawn-out word
    to the next one.
    """
    onsets = entries.astype(np.float64)
    for token in range(1, len(entries) - 1):
        first = max(entries[token - 1], entries[token] - 4)
        mass = np.cumsum([0, *attention[token, :, first : entries[token + 1]].mean(axis=0)])
        onsets[token] = first + np.interp(0.1 * mass[-1], mass, np.arange(len(mass)))
    return np.maximum.accumulate(onsets)


def _snapped(times: NDArray[np.float64], early: Floats) -> NDArray[np.float64]:
    """Each time moved to a nearby change of sound."""
    centred = early - early.mean(axis=0)
    unit = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    change = np.append(1 - (unit[1:] * unit[:-1]).sum(axis=1), 0) + 1e-6
    between = (np.arange(len(change)) + 0.5) * FRAME_S
    nearness = np.exp(-0.5 * ((between - times[:, None]) / _REACH_S) ** 2)
    return np.asarray(between[(change * nearness).argmax(axis=1)], np.float64)


def _monotonic_entries(scores: Floats) -> NDArray[np.int64]:
    """The frame at which each row begins, on the best path that visits the rows in order."""
    totals = np.pad(np.cumsum(scores, axis=1), ((0, 0), (1, 0)))
    best, gains = totals[0], []
    for total in totals[1:]:
        gains.append(best - total)  # of entering this row at each frame
        best = total + np.maximum.accumulate(gains[-1])
    entries = [scores.shape[1]]
    for gain in reversed(gains):
        entries.append(int(gain[: entries[-1] + 1].argmax()))
    return np.array([0, *entries[:0:-1]])


def _peaks(attention: Floats) -> NDArray[np.float64]:
    """The time at which each token was looked at most."""
    return np.asarray(attention.mean(axis=1).argmax(axis=1) * FRAME_S + 2 * _LEAD_S, np.float64)


def _trimmed(
    starts: NDArray[np.float64], gaze: NDArray[np.float64], quiet: list[Span], duration: float
) -> list[Span]:
    """Each word runs to the next one, but for pauses, which fall between words."""
    begins, ends = [0.0, *starts[1:].tolist()], [*starts[1:].tolist(), duration]
    for first, last in quiet:
        middle = (first + last) / 2
        index = max(0, int(np.searchsorted(begins, middle)) - 1)
        at_edge = first == 0 or last >= duration - _STEP_S
        touching = min(first - begins[index], ends[index] - last) < 0.05
        if last - first < (0.12 if touching else _CLOSURE_S) and not at_edge:
            continue
        # The word in which the pause fell belongs on the side where the decoder looked for it.
        after = index + 1 if gaze[index] < middle and first > 0 else index
        if after > 0:
            ends[after - 1] = first if ends[after - 1] >= begins[index] else ends[after - 1]
        if after < len(begins):
            begins[after] = last
    spans, clock = [], 0.0
    for begin, end in zip(begins, ends, strict=True):
        start = max(begin, clock)
        clock = max(end, start + _SHORTEST_S)
        spans.append((start, clock))
    return spans
