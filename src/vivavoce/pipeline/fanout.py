"""One listening, read by a run for each target language."""

import threading
from collections import deque
from collections.abc import Iterator

from vivavoce.parallel import WAKE_S
from vivavoce.pipeline.context import RunContext
from vivavoce.protocols import Utterance

_LEAD = 32  # sentences by which one reader may be ahead of another, which bounds the memory


class Fanout:
    """Each branch must be read on a thread of its own, or closed."""

    def __init__(self, utterances: Iterator[Utterance], context: RunContext, count: int) -> None:
        self.context = context
        self.branches = [Branch(self) for _ in range(count)]
        self._source = utterances
        self._error: Exception | None = None
        self._queues = {branch: deque[Utterance]() for branch in self.branches}
        self._changed = threading.Condition()
        self._drawing = False

    def take(self, branch: "Branch") -> Utterance | None:
        """The branch's next utterance. Whoever finds none waiting draws one for all."""
        with self._changed:
            while not (queue := self._queues.get(branch)):
                if queue is None:
                    return None
                if not self._drawing and max(map(len, self._queues.values())) < _LEAD:
                    self._drawing = True
                    break
                self._changed.wait(WAKE_S)
                self.context.check_cancelled()
            else:
                self._changed.notify_all()
                return queue.popleft()
        return self._draw(branch)

    def close(self, branch: "Branch") -> None:
        with self._changed:
            self._queues.pop(branch, None)
            self.context.closed = not self._queues
            self._changed.notify_all()

    def _draw(self, branch: "Branch") -> Utterance | None:
        utterance = None
        try:
            if self._error:
                raise self._error
            utterance = next(self._source, None)
        except Exception as error:
            self._error = error
            raise
        finally:
            with self._changed:
                self._drawing = False
                for other, queue in self._queues.items():
                    if utterance and other is not branch:
                        queue.append(utterance)
                self._changed.notify_all()
        return utterance


class Branch:
    """A source for `Pipeline.start`."""

    def __init__(self, fanout: Fanout) -> None:
        self._fanout = fanout
        self.recognizer = fanout.context.options.recognizer  # as the listening chose it

    def follow(self, context: RunContext) -> Iterator[Utterance]:
        """The utterances. Each run gets its own copy of a speaker, since casting changes it."""
        shared, session = self._fanout.context, context.session
        context.media = shared.media

        def utterances() -> Iterator[Utterance]:
            while utterance := self._fanout.take(self):
                if speaker := shared.session.speakers.get(name := utterance.sentence.speaker):
                    session.speakers.setdefault(name, speaker)
                yield utterance
            context.media = shared.media

        return utterances()

    def close(self) -> None:
        self._fanout.close(self)
