"""Chooses tokens: a beam search, of width one by default, for several tasks side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from vivavoce.backends.whisper.decoder import Search
from vivavoce.backends.whisper.network import Step
from vivavoce.protocols import Floats

Bias = Callable[[Sequence[int], Floats], None]
"""Given the tokens so far, edits the next token's log probabilities in place; the last ends."""

_LOOP_TOKENS = 48
"""Tokens of nothing but one repeated phrase, after which a row is given up as stuck."""


@dataclass(frozen=True)
class Task:
    prefix: Sequence[int]
    width: int = 1
    bias: Bias | None = None
    margin: float = np.inf  # A hypothesis this far below the best is dropped.


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """`logprobs` and `attention` have an entry for each token, and one for the end."""

    tokens: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()  # the model's own, without bias
    attention: tuple[Floats, ...] = ()
    score: float = 0.0  # with bias
    opening: Floats | None = None  # the model's own log probabilities for the first token
    no_speech: float = 0.0  # the model's belief that the window holds none
    stuck: bool = False  # it was stopped, in a loop or out of room

    @property
    def repeats(self) -> bool:
        """Whether it ends by repeating itself, as a speaker may, but a short window also causes."""
        return self.stuck or repeated_tail(self.tokens, 2) >= 4

    @property
    def confidence(self) -> float:
        """The geometric mean of the tokens' probabilities."""
        return float(np.exp(np.mean(self.logprobs)))

    def chance_to_open_with(self, tokens: list[int]) -> float:
        assert self.opening is not None
        return float(np.exp(self.opening[tokens]).sum())


def search(
    tasks: Sequence[Task], end: int, suppressed: NDArray[np.int64], limit: int
) -> Search[list[list[Hypothesis]]]:
    """Each task's hypotheses, best first. Rows leave the batch as they finish."""
    finished: list[list[Hypothesis]] = [[] for _ in tasks]
    live = [(index, Hypothesis()) for index in range(len(tasks))]
    step = Step([task.prefix for task in tasks], [0] * len(tasks))
    while live:
        prediction = yield step
        options: list[list[tuple[int, Hypothesis]]] = [[] for _ in tasks]
        for row, (index, so_far) in enumerate(live):
            scores = prediction.scores[row, : end + 1].copy()
            scores[suppressed] = -np.inf
            if bias := tasks[index].bias:
                bias(so_far.tokens, scores)
            for token in _best(scores, tasks[index].width):
                grown = Hypothesis(
                    (*so_far.tokens, token),
                    (*so_far.logprobs, float(prediction.scores[row, token])),
                    (*so_far.attention, prediction.attention[row].copy()),
                    so_far.score + float(scores[token]),
                    so_far.opening if so_far.tokens else prediction.scores[row].copy(),
                )
                options[index].append((row, grown))
        live, parents = [], []
        for index, candidates in enumerate(options):
            candidates.sort(key=lambda candidate: -candidate[1].score)
            leaders = (*finished[index], *(grown for _, grown in candidates[:1]))
            floor = max(leader.score for leader in leaders) - tasks[index].margin
            for row, grown in candidates[: tasks[index].width - len(finished[index])]:
                if grown.score < floor:
                    break
                if grown.tokens[-1] == end:
                    finished[index].append(replace(grown, tokens=grown.tokens[:-1]))
                elif len(grown.tokens) > limit or repeated_tail(grown.tokens, 4) >= _LOOP_TOKENS:
                    finished[index].append(replace(grown, tokens=grown.tokens[:-1], stuck=True))
                else:
                    live.append((index, grown))
                    parents.append(row)
        step = Step([so_far.tokens[-1:] for _, so_far in live], parents)
    return [
        sorted(found, key=lambda h: (h.stuck, -h.score / len(h.logprobs))) for found in finished
    ]


def repeated_tail(tokens: Sequence[int], times: int) -> int:
    """The length of the longest ending that is one phrase, said at least `times` over."""
    longest = 0
    for period in range(1, len(tokens) // times + 1):
        length = period
        while length < len(tokens) and tokens[-1 - length] == tokens[-1 - length + period]:
            length += 1
        if length >= times * period:
            longest = max(longest, length)
    return longest


def _best(scores: Floats, count: int) -> list[int]:
    if count == 1:
        return [int(scores.argmax())]
    return [int(token) for token in np.argpartition(scores, -count)[-count:]]
