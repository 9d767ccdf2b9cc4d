"""Spelling rules learned from the entries that a person corrected, for all the other words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from rapidfuzz.distance import Levenshtein

from vivavoce.packs.lexicon.phone_set import fold, spell, without_accents
from vivavoce.packs.lexicon.storage import Entry

_FEWEST = 3  # entries that must agree on a rule


def learn_rules(checked: Iterable[Entry], rules: Mapping[str, str]) -> dict[str, str]:
    """`rules`, with each phone written as in most of the entries. Tones are not learned."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in checked:
        phones = fold("".join(entry.pronunciation))
        guesses = [spell([phone], rules) for phone in phones]
        owners = [n for n, letters in enumerate(guesses) for _ in letters]
        written, letters = without_accents(entry.spelling.lower()), [""] * len(phones)
        for step in Levenshtein.opcodes("".join(guesses), written) if phones else ():
            for offset, letter in enumerate(written[step.dest_start : step.dest_end]):
                # An added letter goes with the phone before it, as the h of "bh".
                letters[owners[max(min(step.src_start + offset, step.src_end - 1), 0)]] += letter
        for phone, said in set(zip(phones, letters, strict=True)):
            votes[phone][said] += 1
    learned = dict(rules)
    for phone, counts in votes.items():
        ((said, count),) = counts.most_common(1)
        usual = without_accents(spell([phone], rules))
        if said.isalpha() and said != usual and count >= _FEWEST and 2 * count > counts.total():
            learned[phone] = said
    return learned
