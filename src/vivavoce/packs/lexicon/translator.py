"""Translating an unwritten language: one of the known sentences, or else a gloss."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from vivavoce.document import Flag, Line, Link, Sentence
from vivavoce.errors import UnsupportedError
from vivavoce.formats.phrasebook import Phrasebook
from vivavoce.packs.lexicon.discovery.matching import Matcher
from vivavoce.packs.lexicon.phone_set import fold, without_accents
from vivavoce.packs.lexicon.storage import Entry, LexiconConfig, load_lexicon
from vivavoce.protocols import Clip, Floats, Translation, Utterance
from vivavoce.text.languages import base
from vivavoce.text.words import bare, split_words

PhoneEmbedder = Callable[[Clip], tuple[Floats, Floats]]
"""From speech to a vector for each phone, and its time."""

_STEM = 5  # letters
_TEMPERATURE = 2.0  # The matcher's sounds overlap, so it overstates its evidence.
_NONE = 0.1  # the prior chance that the phrasebook lacks the sentence
_LOOKALIKE = 0.17  # the evidence per phone for the best wrong prompt, by the log of their number
_VOUCHED = 6.0  # the evidence in a meaning that a person has checked
_LINKED, _PHONES = 0.25, 2  # the share of a word, or its phones, that a linked word explains
_NEAR = 0.34  # edits per letter, at which a new word is glossed as a known one


def terms(text: str, language: str) -> list[tuple[int, str]]:
    """A prompt's words in lower case, cut at apostrophes, each with the number of its `Word`."""
    words = enumerate(bare(word.text).replace("’", "'") for word in split_words(text, language))
    return [(number, part) for number, word in words for part in word.split("'") if part]


def stems(text: str, language: str) -> list[str]:
    """The beginnings of `terms`, so that a word's inflections share their few examples."""
    return [without_accents(term)[:_STEM] for _, term in terms(text, language)]


class _Sounds(NamedTuple):
    vectors: Floats
    words: list[int]  # the source word of each


class LexiconTranslator:
    """Chooses in the phrasebook, or declines. Without one it chooses a prompt, or glosses."""

    name = "pack lexicon"

    def __init__(
        self, part: Path, embed: PhoneEmbedder, phrasebook: Phrasebook | None = None
    ) -> None:
        self._settings, self._matcher = LexiconConfig.load(part), Matcher.load(part)
        self._embed, self._phrasebook = embed, phrasebook
        entries = sorted(load_lexicon(part).entries, key=lambda e: (e.checked, e.count))
        self._entries = {bare(entry.spelling): entry for entry in entries}
        self._candidates: dict[str, dict[str, list[str]]] = {}

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        return [self._translate(utterance, self._tag(to)) for utterance in utterances]

    def rank(self, utterance: Utterance, to: str) -> list[tuple[str, float]]:
        """The known sentences with their chances, the best first; the rest is "none of these"."""
        return self._ranked(utterance.sentence.source, self._sounds(utterance), self._tag(to))

    def _translate(self, utterance: Utterance, tag: str) -> Translation:
        source, sounds = utterance.sentence.source, self._sounds(utterance)
        ranked = self._ranked(source, sounds, tag)
        if sum(chance for _, chance in ranked) > 0.5:
            text, chance = ranked[0]
            flags = (Flag.UNCLEAR,) * (chance < 0.5)
            return Translation(text, chance, flags, self._links(sounds, text, tag))
        if self._phrasebook:
            return Translation("", 0.0, (Flag.OUT_OF_DOMAIN,))
        return self._gloss(source, tag)

    def _tag(self, to: str) -> str:
        known = self._settings.sentences
        for tag in (tag for tag in (to, *known) if tag in known and base(tag) == base(to)):
            return tag
        raise UnsupportedError(f"the pack translates into {', '.join(known)} only, not {to}")

    def _known(self, tag: str) -> dict[str, list[str]]:
        """The sentences to choose from, with their stems."""
        if tag not in self._candidates:
            texts = self._settings.sentences[tag]
            if book := self._phrasebook:
                if not (column := book.column(tag)):
                    raise UnsupportedError(f"{book.path} has no sentences in {tag}")
                texts = book.sentences(column)
            # Spellings of one sentence would split its chance between them.
            distinct = {tuple(terms(text, tag)): text for text in reversed(texts)}
            self._candidates[tag] = {t: stems(t, tag) for key, t in distinct.items() if key}
        return self._candidates[tag]

    def _sounds(self, utterance: Utterance) -> _Sounds:
        words, usual = utterance.sentence.source.words, self._settings.sounds
        if utterance.clip and self._settings.by_ear:
            vectors, times = self._embed(utterance.clip)
            starts = [word.start or 0.0 for word in words[1:]]
            return _Sounds(vectors, np.searchsorted(starts, times).tolist())
        phones = []
        for number, word in enumerate(words):
            entry = self._entries.get(bare(word.text))
            said = entry.pronunciation if entry else tuple(bare(word.text))
            said = said if usual.keys() >= set(said) else fold("".join(said))
            phones += [(number, usual[phone]) for phone in said if phone in usual]
        return _Sounds(np.array([v for _, v in phones], np.float32), [n for n, _ in phones])

    def _ranked(self, source: Line, sounds: _Sounds, tag: str) -> list[tuple[str, float]]:
        known = self._known(tag)
        if not (sounds.words and known):
            return []
        evidence = self._matcher.scores(sounds.vectors, list(known.values()), tag).astype(float)
        for entry in (self._entries.get(bare(word.text)) for word in source.words):
            if entry and entry.checked:
                meant = {stem for text in entry.meanings_in(tag)[:1] for stem in stems(text, tag)}
                evidence += [_VOUCHED * (bool(meant) and meant <= set(s)) for s in known.values()]
        # Prompts were never meant to cover what is said, so one must be plainly repeated.
        bar = 0 if self._phrasebook else _LOOKALIKE * np.log(1 + len(known) / 5) * len(sounds.words)
        odds = (evidence - bar) / _TEMPERATURE + np.log((1 - _NONE) / _NONE / len(known))
        chances = np.exp(odds - np.logaddexp.reduce(odds, initial=0))
        return sorted(zip(known, chances.tolist(), strict=True), key=lambda pair: -pair[1])

    def _links(self, sounds: _Sounds, text: str, tag: str) -> tuple[Link, ...]:
        """Each source word goes with the word that explains most of its phones."""
        shares = self._matcher.shares(sounds.vectors, stems(text, tag), tag)
        targets, links = [number for number, _ in terms(text, tag)], []
        for word in sorted(set(sounds.words)):
            own = shares[np.equal(sounds.words, word)]
            mean = own.mean(axis=0)
            if mean.max() >= min(_LINKED, 2 / len(mean)):
                links.append((word, targets[mean.argmax()]))
            else:  # Several words that were heard as one.
                links += [(word, targets[n]) for n in np.flatnonzero(own.sum(axis=0) >= _PHONES)]
        return tuple(dict.fromkeys(links))

    def _gloss(self, source: Line, tag: str) -> Translation:
        """The likeliest meaning of each word that has one, in the source's order."""
        glosses: list[str] = []
        links: list[Link] = []
        trust, first, end = 0.0, 0, 0
        for number, word in enumerate(source.words):
            entry = self._nearest(bare(word.text))
            if not (entry and (meanings := entry.meanings_in(tag))):
                continue
            if glosses[-1:] != [meanings[0]]:  # A word that was cut in two means it only once.
                glosses.append(meanings[0])
                first, end = end, len(split_words(" ".join(glosses), tag))
            links += [(number, target) for target in range(first, end)]
            # A meaning that training guessed is never better than an even bet.
            trust += 1 if entry.checked else entry.count / (entry.count + 3) / 2
        flag = Flag.GLOSS if glosses else Flag.OUT_OF_DOMAIN
        confidence = trust / max(len(source.words), 1)
        return Translation(" ".join(glosses), confidence, (flag,), tuple(links))

    def _nearest(self, spelling: str) -> Entry | None:
        scorer = Levenshtein.normalized_distance
        found = extractOne(spelling, self._entries.keys(), scorer=scorer, score_cutoff=_NEAR)
        return self._entries[found[0]] if found else None
