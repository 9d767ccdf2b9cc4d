"""Viterbi over a loop of words, weighted by a bigram, with a way round them for other speech.

A word's misfit is how far its states fall behind each frame's best state, on average. It is
counted in units of a typical impostor's, which training measures on speech played backwards.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.packs.words.acoustic.word_models import SILENCE, Visit, WordModels
from vivavoce.protocols import Floats

# In log likelihoods of frames, which overlap too much to count in full against a word.
_LANGUAGE_WEIGHT = 15.0
_WORD_COST = 100.0
_OTHER_COST = 50.0
_BEAM = 600.0

_OTHER_STATES = 20  # so it lasts 0.1 s or more
_OTHER_MISFIT = 1.4
_USUAL_IMPOSTOR, _IMPOSTORS = 4.0, (2.5, 8.0)  # for a corpus too small to tell


@dataclass(frozen=True, slots=True, eq=False)
class WordPath:
    words: list[Visit]
    misfits: list[float]
    misfit: float  # of all the speech, words or not


class WordSearch:
    def __init__(self, models: WordModels, bigram: Floats, impostor: float) -> None:
        """`bigram[a, b]` is log P(b | a) for models a and b; silence stands for start and end."""
        self.models, self._impostor = models, impostor
        self._other = other = len(models.sizes)
        weights = _LANGUAGE_WEIGHT * np.pad(bigram, (0, 1))
        weights[other] = weights[SILENCE]
        weights[:, 1:other] -= _WORD_COST
        weights[:, other] = -_WORD_COST - _OTHER_COST
        spoken = range(1, other + 1)

        # Each word has its own silence after it, so that a pause does not forget the word.
        after = weights[[SILENCE, *spoken, *spoken]].tolist()
        links = [(word, other + word, 0.0) for word in spoken]
        links += [(slot, word, row[word]) for slot, row in enumerate(after) for word in spoken]
        first = {0: 0.0} | {word: after[0][word] for word in spoken}
        last = {slot: row[SILENCE] for slot, row in enumerate(after)}
        widened = replace(
            models,
            sizes=np.append(models.sizes, _OTHER_STATES),
            stay=np.pad(models.stay, (0, _OTHER_STATES), constant_values=0.9),
        )
        network = widened.network([SILENCE, *spoken, *[SILENCE] * other], links, first, last)
        graph = network.graph._replace(emits=np.minimum(network.graph.emits, len(models.stay)))
        self._network = replace(network, graph=graph)

    def __call__(self, frames: Floats, adapted: Mixtures | None = None) -> WordPath:
        likelihoods = (adapted or self.models.mixtures).log_likelihood(frames)
        scores = np.full(
            (len(frames), len(self.models.stay) + 1), -_OTHER_MISFIT * self._impostor, np.float32
        )
        np.subtract(likelihoods, likelihoods.max(axis=1, keepdims=True), out=scores[:, :-1])
        visits = self._network.decode(scores, _BEAM)

        def misfit(visit: Visit) -> float:
            if visit.model == self._other:
                return _OTHER_MISFIT
            own = np.take_along_axis(scores[visit.frames], self.models.path(visit)[:, None], 1)
            return float(-own.mean() / self._impostor)

        misfits = {visit: misfit(visit) for visit in visits}
        lengths = [visit.durations.sum() for visit in visits]
        overall = float(np.dot(list(misfits.values()), lengths) / max(sum(lengths), 1))
        words = [visit for visit in visits if visit.model != self._other]
        return WordPath(words, [misfits[word] for word in words], overall)


def impostor_misfit(models: WordModels, backwards: Iterable[Floats]) -> float:
    """The median misfit, in log likelihood a frame, of the words found in speech that has none."""
    unit = 100.0  # so large that nothing is taken for other speech
    size = len(models.sizes)
    search = WordSearch(models, np.full((size, size), -np.log(size), np.float32), unit)
    misfits = [unit * misfit for frames in backwards for misfit in search(frames).misfits]
    return float(np.median([*misfits, _USUAL_IMPOSTOR]).clip(*_IMPOSTORS))
