"""Recordings that behave like broadcasts and films, made by joining clips over backgrounds.

Everything is split in two. Methods are chosen on the `dev` half, and scored on the other. The two
halves share no line and no background, but they do share the two actors of `dialogue`.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from joined import join_rows

from vivavoce.audio.decode import load, resample
from vivavoce.audio.noise import active_power
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE

DEV_NOISES = ("train", "rain", "wind", "music_jazz", "restaurant")
SHARED_NOISES = ("music_song", "babble_mixed")  # Their first minute is for development.
DEV_READERS = ("1688", "1998", "2033", "3080")
QUICK, FAST = (0.0, 0.6), (0.0, 0.15)  # gaps between lines, in seconds


@dataclass(frozen=True)
class Scene:
    name: str
    language: str
    samples: np.ndarray
    lines: list[tuple[float, float, str, str]]  # start, end, speaker and text


@dataclass(frozen=True)
class Material:
    data: Path
    dev: bool

    def rows(self, corpus, **wanted):
        rows = _corpus(self.data / corpus)
        return [r for r in rows if all(getattr(r, key) == value for key, value in wanted.items())]

    def half(self, items):
        return items[not self.dev :: 2]

    def backgrounds(self, *kinds):
        rows = self.half(self.rows("music"))
        noises = self.rows("noise")
        rows += [r for r in noises if (r.id in DEV_NOISES) == self.dev or r.id in SHARED_NOISES]
        return [row for row in rows if row.extra["kind"] in kinds]

    def sound(self, background):
        start = 60 * (background.id in SHARED_NOISES and not self.dev)
        return load(background.audio, start, start + 60)

    def over(self, scene, background, snr_db):
        """The scene over a background, which goes on alone for 2 s before and after it."""
        speech = np.pad(scene.samples, 2 * RATE)
        sound = np.resize(self.sound(background), len(speech))
        sound *= np.sqrt(active_power(speech) / np.square(sound).mean() / 10 ** (snr_db / 10))
        lines = [(start + 2, end + 2, *rest) for start, end, *rest in scene.lines]
        name = f"{scene.name}, {background.id} at {snr_db} dB"
        return replace(scene, name=name, samples=(speech + sound).astype(np.float32), lines=lines)

    def dialogues(self, lines, gaps_s, skip=0):
        """The first lines of each acted scene in which both actors have a part."""
        scenes = defaultdict(list)
        for row in self.rows("dialogue"):
            scenes[row.extra["scene"]].append(row)
        for name, rows in self.half(list(scenes.items()))[skip:]:
            if len(rows) >= lines and len({row.speaker for row in rows[:lines]}) == 2:
                yield scene(name, rows[:lines], gaps_s)

    def neutral(self, speaker):
        rows = self.rows("emphasis", speaker=speaker)
        return self.half([row for row in rows if row.extra["condition"] == "neutral"])

    def loud(self):
        """Six lines at a time, with music or a street from 5 dB above the voice to 15 below."""
        music, dialogues = self.backgrounds("music"), self.dialogues(6, QUICK)
        street = self.backgrounds("street", "vehicle")[0]
        (song,) = self.rows("noise", id="music_song")
        for number, snr_db in enumerate((-5, -5, -5, -5, 0, 0, 0, 0, 5, 5, 15, 15)):
            if number % 2:
                speaker = ("en_male", "fr_male", "de_male")[number // 2 % 3]
                clean = scene(speaker, self.neutral(speaker)[number // 6 * 6 :][:6], (0.3, 1.5))
            else:
                clean = next(dialogues)
            background = street if number in (2, 3, 7, 8) else music[number % len(music)]
            background = song if number in (1, 4, 5) else background
            yield self.over(clean, background, snr_db)

    def fast(self):
        """Sentences with gaps under 0.15 s: two actors, single readers, and many readers."""
        dialogues = self.dialogues(10, FAST, skip=8)
        yield from (next(dialogues), next(dialogues))
        for speaker in ("en_male", "fr_male", "de_male"):
            yield scene(speaker, self.neutral(speaker), FAST)
        yield scene("dubbing", self.half(self.rows("dubbing"))[:8], FAST)
        yield scene("fleurs es", self.half(self.rows("fleurs", language="es")), FAST)
        first = 0 if self.dev else 30
        yield scene("ljspeech", self.rows("ljspeech")[first : first + 12], FAST)

    def mandarin(self):
        """Only whole clips count as sentences, though some of the single reader's are clauses."""
        rows = self.rows("mandarin")
        one = [row for row in rows if row.speaker == "S0150"]
        yield scene("fleurs zh", self.half(self.rows("fleurs", language="zh")), FAST)
        yield scene("aishell, many", self.half([row for row in rows if row not in one]), FAST)
        yield scene("aishell, one", one[:30] if self.dev else one[85:125], FAST)

    def conversations(self):
        """From one to four people, in quick turns over music 15 to 5 dB below them."""
        music = self.backgrounds("music", "ambience", "effects")
        dialogues = self.dialogues(14, QUICK, skip=12)
        for number, snr_db in enumerate((15, 15, 10, 10, 5)):
            yield self.over(next(dialogues), music[number], snr_db)
        readers = [r for r in self.rows("librispeech") if (r.speaker in DEV_READERS) == self.dev]
        men = [
            row for s in {r.speaker: 0 for r in self.rows("emphasis")} for row in self.neutral(s)
        ]
        rng = np.random.default_rng(0)
        for number, size in enumerate((1, 2, 2, 3, 4, 1, 2, 3)):
            rows, turns = (readers, 4) if number < 5 else (men, 8)
            cast = rng.permutation(sorted({row.speaker for row in rows}))[:size]
            own = [rng.permutation([row for row in rows if row.speaker == name]) for name in cast]
            order = [own[n][turn] for turn in range(turns) for n in rng.permutation(size)]
            yield self.over(scene("+".join(cast), order, QUICK), music[-1 - number], 15)

    def exchanges(self):
        """Clips of two acted lines, by one actor or both: clean, over music, and at 8 kHz."""
        rows = [row for row in self.rows("dialogue")[600:] if 4 <= len(row.text.split()) <= 9]
        pairs = self.half(list(zip(rows[::2], rows[1::2], strict=False)))
        one = [pair for pair in pairs if pair[0].speaker == pair[1].speaker][:12]
        two = [pair for pair in pairs if pair[0].speaker != pair[1].speaker][:24]
        for number, pair in enumerate(one + two):
            yield self.varied(scene(pair[0].id, pair, QUICK), number)

    def varied(self, clean, number):
        """By turns as it is, over music, and through a telephone's band."""
        if number % 3 == 1:
            music = self.backgrounds("music")
            return self.over(clean, music[number % len(music)], 10)
        if number % 3 == 2:
            narrow = resample(resample(clean.samples, RATE, 8000), 8000, RATE)
            return replace(clean, samples=narrow)
        return clean

    def panels(self):
        """From two to eight people with one turn each, as in a street interview.

        The French of `talk` are all for development, and Mboshi is only for the test.
        """
        rng = np.random.default_rng(1)
        mandarin = [row for row in self.rows("mandarin") if row.speaker != "S0150"]
        readers = [r for r in self.rows("librispeech") if (r.speaker in DEV_READERS) == self.dev]
        other = self.rows("talk", language="fr") if self.dev else self.rows("mboshi")
        for rows in (self.half(mandarin), readers, other):
            names = sorted({row.speaker for row in rows})
            for number, size in enumerate((8, 6, 4, 2, 3, 5)):
                cast = rng.permutation(names)[:size]
                turns = [rng.choice([r for r in rows if r.speaker == name]) for name in cast]
                yield self.varied(scene("+".join(cast), turns, QUICK), number)

    def interviews(self):
        """A host's single sentences between a guest's three, both of one gender."""
        rng = np.random.default_rng(2)
        men = [self.neutral(name) for name in sorted({r.speaker for r in self.rows("emphasis")})]
        women = [self.half(self.rows("prompts", language=tag)) for tag in ("es", "fr")]
        women = [[row for row in rows if 6 <= len(row.text.split()) <= 14] for rows in women]
        women.append(self.half(self.rows("dialogue", speaker="cs_small")))
        for number in range(9):
            people = women if number >= 6 else men
            host, guest = (rng.permutation(people[n]) for n in rng.permutation(len(people))[:2])
            turns = [row for n in range(3) for row in (host[n], *guest[3 * n : 3 * n + 3])]
            yield self.varied(scene(f"{host[0].speaker}+{guest[0].speaker}", turns, QUICK), number)

    def monologues(self):
        """One person for about a minute: acting, reading, or changing language."""
        rng = np.random.default_rng(3)
        people = [self.rows("dialogue", speaker=name) for name in ("cs_small", "cs_big")]
        people += [self.rows("prompts", speaker="Allison"), self.rows("ljspeech")]
        people += [self.rows("mandarin", speaker="S0150"), self.rows("emphasis", speaker="sr_male")]
        for number, rows in enumerate(people):
            lines = [row for row in self.half(rows) if len(row.text) < 120]
            yield self.varied(scene(rows[0].speaker, rng.permutation(lines)[:16], QUICK), number)

    def call(self):
        """The first three minutes of the call, or the rest. Its turns were timed by machine."""
        (row,) = self.rows("talk", id="gecko_sales_call")
        start, end = (0, 180) if self.dev else (180, 600)
        turns = [(a - start, b - start, *rest) for a, b, *rest in row.extra["turns"] if a < end]
        yield Scene("call", "en", load(row.audio, start, end), [t for t in turns if t[1] > 0])

    def meetings(self):
        for row in self.rows("meetings"):
            if row.id.startswith("trn") == self.dev:
                turns = [(*turn, "") for turn in row.extra["turns"]]
                yield Scene(row.id, "en", load(row.audio), turns)

    def speechless(self):
        kinds = ("music", "ambience", "effects", "babble", "street", "vehicle", "weather")
        for row in self.backgrounds(*kinds):
            yield Scene(row.id, "", self.sound(row)[: 25 * RATE], [])


_corpus = cache(read_corpus)


def scene(name, rows, gaps_s):
    joined = join_rows(rows, gaps_s=gaps_s)
    lines = [(*span, r.speaker, r.text) for span, r in zip(joined.spans, rows, strict=True)]
    return Scene(name, rows[0].language, joined.samples, lines)
