"""From the words that were found to entries with spellings, meanings and examples."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from vivavoce.packs.lexicon.discovery.matching import Matcher
from vivavoce.packs.lexicon.phone_set import fold, spell
from vivavoce.packs.lexicon.phones import PhoneAdaptation, seconds
from vivavoce.packs.lexicon.storage import Entry, Lexicon
from vivavoce.packs.lexicon.train.discovery import dictionary
from vivavoce.packs.lexicon.train.takes import LexiconTake
from vivavoce.packs.lexicon.translator import stems, terms
from vivavoce.protocols import Floats, Phones

Meanings = dict[Phones, dict[str, tuple[str, ...]]]

_MEANINGS = _EXAMPLES = 3
_RIVAL = 0.35  # of the best meaning's share, from which another is listed


def sounds(
    takes: Sequence[LexiconTake], adaptation: PhoneAdaptation | None
) -> tuple[list[Floats], dict[str, Floats]]:
    """A vector for each phone of each take, and each phone's usual one.

    They describe the sound if there is an adaptation, and otherwise only tell the symbols apart.
    """
    strings = [sum(take.words, ()) for take in takes]
    symbols = sorted({phone for string in strings for phone in string})
    if adaptation is None:
        usual = dict(zip(symbols, np.eye(len(symbols), dtype=np.float32), strict=True))
        return [np.array([usual[phone] for phone in string]) for string in strings], usual
    vectors = [
        adaptation.sounds(take.hidden, take.timed) for take in takes if take.hidden is not None
    ]
    every, labels = np.concatenate(vectors), np.concatenate(strings)
    return vectors, {phone: every[labels == phone].mean(axis=0) for phone in symbols}


def fit_meanings(
    takes: Sequence[LexiconTake], vectors: Sequence[Floats]
) -> tuple[Matcher, Meanings]:
    """A word's meanings are the prompt words that explain most of its phones."""
    tags = dict.fromkeys(tag for take in takes for tag in take.row.translations)
    texts = {tag: [take.row.translations.get(tag, "") for take in takes] for tag in tags}
    prompts = {tag: [stems(text, tag) for text in texts[tag]] for tag in tags}
    matcher, shares = Matcher.fit(vectors, prompts)
    meanings: Meanings = defaultdict(dict)
    for tag in tags:
        votes: dict[Phones, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for take, text, share in zip(takes, texts[tag], shares[tag], strict=True):
            names = [term for _, term in terms(text, tag)]
            ends = np.cumsum([len(word) for word in take.words])
            for word, own in zip(take.words, np.split(share, ends[:-1]), strict=True):
                for name, vote in zip(names, own.sum(axis=0).tolist(), strict=True):
                    votes[word][name] += vote
        for word, vote in votes.items():
            best = sorted(vote, key=vote.__getitem__, reverse=True)[:_MEANINGS]
            meanings[word][tag] = tuple(n for n in best if vote[n] >= _RIVAL * vote[best[0]])
    return matcher, meanings


def apply_pronunciations(takes: Sequence[LexiconTake], corrections: Lexicon) -> None:
    """Give a heard word the pronunciation that a person wrote for that sound."""
    written = {fold("".join(e.pronunciation)): e.pronunciation for e in corrections.entries}
    # A typed word is a person's too, so it gives way only if its own row was replaced.
    replaced = {old: written.get(fold("".join(old)), old) for old in corrections.removed}
    for take in takes:
        take.words = [(replaced if take.typed else written).get(word, word) for word in take.words]


def make_entries(
    takes: Sequence[LexiconTake], corrections: Lexicon, meanings: Meanings, rules: Mapping[str, str]
) -> list[Entry]:
    """The most frequent first. Of a person's rows, only the count and examples change."""
    examples: dict[Phones, list[str]] = defaultdict(list)
    for take in takes:
        origin = take.row.start or 0.0
        times = [f"@{origin + seconds(word.edges[0]):.2f}" for word in take.timed]
        for word, time in zip(take.words, times or [""] * len(take.words), strict=True):
            examples[word].append(take.row.id + time)
    kept: dict[Phones, list[Entry]] = defaultdict(list)
    for entry in corrections.entries:
        kept[entry.pronunciation].append(entry)
    entries, counts = [], Counter(word for take in takes for word in take.words)
    for word in (entry.pronunciation for entry in dictionary(takes, corrections, None)):
        guess = Entry(spell(word, rules), word, meanings=meanings.get(word, {}))
        where = ", ".join(examples[word][:_EXAMPLES])
        entries += [replace(e, count=counts[word], examples=where) for e in kept[word] or [guess]]
    return entries
