"""A synthetic bilingual corpus of digit strings, in which one digit is stressed.

Both sides share which digit that is and roughly how strongly. Each then varies by itself: in the
voice's own rhythm, in how the strength is spent on length and level, in every word's jitter, and
in pace.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from vivavoce.audio.decode import load, resample
from vivavoce.audio.encode import write_audio
from vivavoce.backends.synthesis import levels
from vivavoce.backends.synthesis.psola import retime
from vivavoce.document import Delivery, Line, Profile, Speaker, Word
from vivavoce.dub.voices import Voices
from vivavoce.formats.corpus import Row, read_corpus, write_corpus
from vivavoce.models.store import Store
from vivavoce.protocols import RATE, Clip, Floats
from vivavoce.text.marks import make_line

DIGITS = {
    "en": "zero one two three four five six seven eight nine",
    "es": "cero uno dos tres cuatro cinco seis siete ocho nueve",
    "fr": "zéro un deux trois quatre cinq six sept huit neuf",
    "ja": "零 一 二 三 四 五 六 七 八 九",
}
READINGS = {"ja": "ゼロ イチ ニー サン ヨン ゴー ロク ナナ ハチ キュー"}  # as on the telephone
VOICES = {"en": "en_US-ljspeech-medium", "ja": "jm_kumo"}

# A stress of strength 1: the log of its lengthening, decibels, semitones.
SOURCE_STRESS, TARGET_STRESS = np.array([0.40, 5.0, 3.0]), np.array([0.45, 6.0, 2.0])
JITTER = np.array([0.04, 0.6, 0.3])
PACE = 0.85
SPLITS = ("train",) * 6 + ("dev", "test")
TAKES = {"train": (0, 2, 3, 5), "dev": (1,), "test": (4,)}  # No split hears another's takes.

Reader = Callable[[Line, int], Floats]
"""Says a line, from the take with this number."""


def make_corpus(folder: Path, to: str, strings: int, read: Reader, kind: str) -> None:
    """Each `kind` of reading and each language has its own recordings, which later runs reuse."""
    rng, rows, fewest = np.random.default_rng(2012), [], 0 if to == "ja" else 1
    for number in range(strings):
        # Only Japanese strings have zeros: the human Spanish one is labelled as ten.
        digits = rng.integers(fewest, 10, rng.integers(3, 6))
        strengths = np.zeros(len(digits))
        strengths[rng.integers(len(digits))] = rng.uniform(0.6, 1.5) * (rng.random() < 0.9)
        split, texts, paths = SPLITS[number % len(SPLITS)], [], []
        for tag, stress in (("en", SOURCE_STRESS), (to, TARGET_STRESS)):
            line = plan(digits, strengths, tag, stress, rng)
            texts.append(line.text)
            paths.append(folder / f"{kind}-{to}" / f"{number:03}.{tag}.flac")
            if not paths[-1].exists():  # The seeds are fixed, so an interrupted run goes on.
                take = np.random.default_rng([number, len(paths)]).choice(TAKES[split])
                write_audio(paths[-1], np.pad(read(line, take), RATE // 10), RATE)
        sides = {
            "audio": paths[0],
            "text": texts[0],
            "target_audio": paths[1],
            "translations": {to: texts[1]},
        }
        rows.append(
            Row(id=f"{number:03}", language="en", speaker="synthetic", split=split, **sides)
        )
    write_corpus(folder / "manifest.jsonl", rows)


def plan(
    digits: Sequence[int], strengths: Floats, tag: str, stress: Floats, rng: np.random.Generator
) -> Line:
    written, spoken = DIGITS[tag].split(), READINGS.get(tag, DIGITS[tag]).split()
    words = []
    for digit, strength in zip(digits, strengths, strict=True):
        change = strength * stress * rng.lognormal(0, 0.12, 3) + rng.normal(0, JITTER)
        profile = Profile(*((value,) for value in change))
        word = Word(written[digit], spoken=spoken[digit], emphasis=float(strength > 0))
        words.append(replace(word, profile=profile))
    return replace(make_line(words, tag), delivery=Delivery(pace=PACE * rng.lognormal(0, 0.03)))


@cache
def _voice(tag: str):
    return Voices(Store()).cast(tag, Speaker(voice=VOICES.get(tag)))


def whole(line: Line, take: int = 0) -> Floats:
    """A voice says the string in one breath, and adds its own rhythm and fading to the plan.

    The plan must have no pauses: the voice would say each digit alone, and Kokoro garbles those.
    """
    speech = _voice(line.language).speak(line)
    return resample(speech.samples, speech.rate, RATE)


@cache
def synthetic_take(word: Word, tag: str, take: int) -> Floats:
    """A voice says the digit alone; each take is a little faster and higher than the last."""
    if tag in READINGS:  # Kokoro garbles a word that stands alone, so it is cut from a string.
        cuts = [_cut_digits(tag, number)[word.text] for number in range(6)]
        return _retimed(cuts[take], np.median([len(cut) for cut in cuts]))
    line = make_line([replace(word, profile=Profile(pitch_st=(0.4 * take - 1,)))], tag)
    return whole(replace(line, delivery=Delivery(pace=0.95 + 0.02 * take)))


@cache
def _cut_digits(tag: str, take: int) -> dict[str, Floats]:
    """All ten at one level, from the middles of two strings, whose ends drag and fade."""
    written, spoken, cuts = DIGITS[tag].split(), READINGS[tag].split(), {}
    for half in np.random.default_rng(take).permutation(10).reshape(2, 5):
        words = (
            Word(written[digit], spoken=spoken[digit], pause_s=0.25) for digit in (3, *half, 7)
        )
        speech = _voice(tag).speak(make_line(words, tag))
        clip = Clip(resample(speech.samples, speech.rate, RATE))
        for word in speech.line.words[1:-1]:
            cut = clip.between(word.start - 0.02, word.end + 0.01).samples
            cuts[word.text] = 0.08 * cut / cut.std()
    return cuts


def _retimed(samples: Floats, length: float) -> Floats:
    return retime(samples, RATE, np.array([0, len(samples)]), np.array([0, length]))


def human_takes(prompts: Path) -> Callable[[Word, str, int], Floats]:
    """The telephone prompts have one take of each digit, so all splits share it."""
    paths = {row.id: row.audio for row in read_corpus(prompts)}

    @cache
    def take(word: Word, tag: str, _: int) -> Floats:
        return load(paths[f"{tag}_digits_{DIGITS[tag].split().index(word.text)}"]) / 5

    return take


def spliced(takes: Callable[[Word, str, int], Floats]) -> Reader:
    """Strings of single digits, each stretched and amplified anew."""

    def read(line: Line, number: int) -> Floats:
        parts, rng = [], np.random.default_rng(number)
        for word in line.words:
            take = takes(Word(word.text, spoken=word.spoken), line.language, number)
            first, last = (levels.audible(levels.power(take, RATE))[[0, -1]] * RATE).astype(int)
            take = levels.faded(take[max(first - 320, 0) : last + 480], RATE)
            length = len(take) * np.exp(word.profile.stretch[0]) * PACE / line.delivery.pace
            said = _retimed(take, length)
            said *= 10 ** ((word.profile.gain_db[0] - 3) / 20)
            parts.append(np.pad(said, (0, int(rng.uniform(0.08, 0.16) * RATE))))
        return np.concatenate(parts)

    return read
