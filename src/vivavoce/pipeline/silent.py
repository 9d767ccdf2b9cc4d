"""Silent sentences pass the dub by: they get no voice, and take no time from their neighbours."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from vivavoce.document import Sentence

T = TypeVar("T")


def around_silent(
    sentences: Iterable[Sequence[Sentence]],
    place: Callable[[Iterable[Sequence[Sentence]]], Iterable[tuple[Sentence, T | None]]],
) -> Iterator[tuple[Sentence, T | None]]:
    """`place` sees only the spoken ones, and gives one result for each. The order is kept."""
    waiting: deque[Sentence] = deque()

    def spoken() -> Iterator[Sequence[Sentence]]:
        for candidates in sentences:
            waiting.append(candidates[0])
            if not candidates[0].silent:
                yield candidates

    for result in place(spoken()):
        while (sentence := waiting.popleft()).silent:
            yield sentence.unplaced(), None
        yield result
    yield from ((sentence.unplaced(), None) for sentence in waiting)
