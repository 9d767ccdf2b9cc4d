"""Viterbi over a loop of words, weighted by a bigram, with a filler model for other speech.

A word's misfit is how far its states fall behind each frame's best state, on average. It is
counted in units of a typical impostor's, which training measures on speech played backwards.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vivavoce.learn.compiled import compiled
from vivavoce.packs.words.acoustic.hmm import Doubles, Indices
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.packs.words.acoustic.word_models import SILENCE, Visit, WordModels
from vivavoce.protocols import Floats

# In log likelihoods of frames, which overlap too much to count in full against a word.
_LANGUAGE_WEIGHT = 15.0
_WORD_COST = 100.0
_FILLER_COST = 50.0
_BEAM = 600.0

_FILLER_STATES = 20  # so it lasts 0.1 s or more
_FILLER_MISFIT = 1.4
_USUAL_IMPOSTOR, _IMPOSTORS = 4.0, (2.5, 8.0)  # for a corpus too small to tell
_MARGIN = 20  # frames beside a word, which another word in its place may take too


@dataclass(frozen=True, slots=True, eq=False)
class HeardWord:
    """One word that was heard."""

    visit: Visit
    misfits: Floats  # by frame
    span: slice  # its frames, with some of the silence around it
    scores: Doubles  # for each model, the log likelihood a frame if that had been said in `span`


@dataclass(frozen=True, slots=True, eq=False)
class WordHypothesis:
    """What was heard in one window."""

    tokens: Sequence[HeardWord]
    fillers: Sequence[Visit]  # speech that fits no word

    @property
    def misfit(self) -> float:
        """The misfit of all the speech, whether or not it lies in words."""
        other = [np.full(visit.durations.sum(), _FILLER_MISFIT) for visit in self.fillers]
        misfits = np.concatenate([[], *(token.misfits for token in self.tokens), *other])
        return float(misfits.sum() / max(len(misfits), 1))


class WordSearch:
    def __init__(self, models: WordModels, bigram: Floats, impostor: float) -> None:
        """`bigram[a, b]` is log P(b | a) for models a and b; silence stands for start and end."""
        self.models, self.impostor, self._bigram = models, impostor, _LANGUAGE_WEIGHT * bigram
        self._filler = filler = len(models.sizes)
        weights = np.pad(self._bigram, (0, 1))
        weights[filler] = weights[SILENCE]
        weights[:, 1:filler] -= _WORD_COST
        weights[:, filler] = -_WORD_COST - _FILLER_COST
        spoken = range(1, filler + 1)

        # Each word has its own silence after it, so that a pause does not forget the word.
        after = weights[[SILENCE, *spoken, *spoken]].tolist()
        links = [(word, filler + word, 0.0) for word in spoken]
        links += [(slot, word, row[word]) for slot, row in enumerate(after) for word in spoken]
        first = {0: 0.0} | {word: after[0][word] for word in spoken}
        last = {slot: row[SILENCE] for slot, row in enumerate(after)}
        widened = replace(
            models,
            sizes=np.append(models.sizes, _FILLER_STATES),
            stay=np.pad(models.stay, (0, _FILLER_STATES), constant_values=0.9),
        )
        network = widened.network([SILENCE, *spoken, *[SILENCE] * filler], links, first, last)
        graph = network.graph._replace(emits=np.minimum(network.graph.emits, len(models.stay)))
        self._network = replace(network, graph=graph)

    def __call__(self, frames: Floats, mixtures: Mixtures) -> WordHypothesis:
        scores = self._scores(frames, mixtures)
        visits = self._network.decode(scores, _BEAM)
        said = [SILENCE, *(visit.model % self._filler for visit in visits), SILENCE]
        ends = [0, *(visit.frames.stop for visit in visits)]
        starts = [*(visit.frames.start for visit in visits), len(frames)]
        cuts = [0, *(np.add(ends, starts) // 2)[1:-1], len(frames)]
        stay, leave = np.log([self.models.stay, 1 - self.models.stay])
        tokens = []
        for n, visit in enumerate(visits):
            if visit.model != self._filler:
                span = slice(
                    max(starts[n] - _MARGIN, cuts[n]), min(ends[n + 1] + _MARGIN, cuts[n + 1])
                )
                each = _isolated(scores[span], self.models.heads, stay, leave)
                each += self._bigram[said[n]] + self._bigram[:, said[n + 2]]
                misfits = self._misfits(scores[visit.frames], visit)
                tokens.append(HeardWord(visit, misfits, span, each / len(misfits)))
        return WordHypothesis(tokens, [visit for visit in visits if visit.model == self._filler])

    def relabelled(
        self, token: HeardWord, model: int, frames: Floats, mixtures: Mixtures
    ) -> HeardWord:
        """The token aligned with another word's model."""
        if model == token.visit.model:
            return token
        scores = self._scores(frames[token.span], mixtures)
        (visit,) = self.models.chain([model]).decode(scores)
        misfits = self._misfits(scores[visit.frames], visit)
        return replace(token, visit=Visit(model, visit.edges + token.span.start), misfits=misfits)

    def _scores(self, frames: Floats, mixtures: Mixtures) -> Floats:
        """Log likelihoods less each frame's best. The last column is the filler's."""
        likelihoods = mixtures.log_likelihood(frames)
        shape = len(frames), len(self.models.stay) + 1
        scores = np.full(shape, -_FILLER_MISFIT * self.impostor, np.float32)
        np.subtract(likelihoods, likelihoods.max(axis=1, keepdims=True), out=scores[:, :-1])
        return scores

    def _misfits(self, scores: Floats, visit: Visit) -> Floats:
        return -scores[range(len(scores)), self.models.path(visit)] / np.float32(self.impostor)


def impostor_misfit(models: WordModels, backwards: Iterable[Floats]) -> float:
    """The median misfit, in log likelihood a frame, of the words found in speech that has none."""
    unit = 100.0  # so large that the filler is never taken
    size = len(models.sizes)
    search = WordSearch(models, np.full((size, size), -np.log(size), np.float32), unit)
    tokens = (token for frames in backwards for token in search(frames, models.mixtures).tokens)
    misfits = [unit * token.misfits.mean() for token in tokens]
    return float(np.median([*misfits, _USUAL_IMPOSTOR]).clip(*_IMPOSTORS))


@compiled()
def _isolated(scores: Floats, heads: Indices, stay: Floats, leave: Floats) -> Doubles:
    """Each model's Viterbi score if it alone is said, with or without silence around it."""
    never = -1e6
    inside, done, before = np.full(heads[-1], never), np.full(len(heads) - 1, never), 0.0
    for frame in scores:
        silence = frame[: heads[1]].max() + stay[0]
        for model in range(1, len(done)):
            first, last = heads[model], heads[model + 1] - 1
            for state in range(last, first - 1, -1):
                entered = before if state == first else inside[state - 1] + leave[state - 1]
                inside[state] = max(inside[state] + stay[state], entered) + frame[state]
            done[model] = max(done[model] + silence, inside[last])
        before += silence
    return done
