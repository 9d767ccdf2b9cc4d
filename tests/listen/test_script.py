"""A planted script is recovered from windows that a recogniser got partly wrong."""

import random
from dataclasses import replace

import numpy as np
import pytest

from vivavoce.document import Sentence, Word
from vivavoce.listen.script import ScriptAligner
from vivavoce.protocols import Byproducts, Utterance
from vivavoce.text.marks import make_line


def passage(chance, sentences):
    """Sentences of ten words, a third of which are common ones."""

    def word():
        rare = "".join(chance.choices("abcdefghilmnoprstu", k=6))
        return chance.choice(["the", "and", "of"]) if chance.random() < 0.3 else rare

    return [Word(word() + "." * (n % 10 == 9)) for n in range(10 * sentences)]


def windows(words):
    for first in range(0, len(words), 20):
        own = words[first : first + 20]
        states = np.array([[word.start] for word in own], np.float32)
        yield Utterance(Sentence(make_line(own, "en")), byproducts=Byproducts(states=states))


@pytest.mark.parametrize("seed", range(3))
def test_words_get_their_times_across_misheard_skipped_and_added_passages(seed):
    chance = random.Random(seed)
    said = [replace(w, start=n / 2, end=n / 2 + 0.4) for n, w in enumerate(passage(chance, 250))]
    heard = [replace(w, text=f"x{w.text[1:]}") if chance.random() < 0.15 else w for w in said]
    script = [*said[:400], *passage(chance, 90), *said[400:1000], *said[2100:]]
    aligner = ScriptAligner([Word(word.text) for word in script])
    done = list(aligner.rewrite(windows(heard)))
    found = [word for window in done for word in window.sentence.source.words]
    wanted = {(word.text, word.start) for word in script if word.start is not None}
    assert len(wanted & {(word.text, word.start) for word in found}) >= 0.995 * len(wanted)
    assert [word.start for word in found] == sorted(word.start for word in found)
    assert all(len(w.byproducts.states) == len(w.sentence.source.words) for w in done)
    assert sum(one.skipped for one in aligner.departures) == pytest.approx(900, abs=10)
    assert sum(one.added for one in aligner.departures) == pytest.approx(1100, abs=10)
