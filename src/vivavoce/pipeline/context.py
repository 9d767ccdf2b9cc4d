"""What the three steps share while they work on one recording, text or live turn."""

import threading
from collections import deque
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field

from vivavoce.document import Layout, Media, Sentence, Speaker
from vivavoce.errors import CancelledError
from vivavoce.listen.diarization import Diarizer
from vivavoce.options import Options
from vivavoce.parallel import exiting
from vivavoce.pipeline.selection import Backends
from vivavoce.prosody.meter import Meter
from vivavoce.protocols import Cache, Voice
from vivavoce.translation.names import NameMemory

HISTORY = 3  # sentences that a translator is shown before its own


class SessionState:
    """What is known of the speakers in a recording, or in all the turns of a conversation."""

    def __init__(self, speakers: Mapping[str, Speaker] | None = None) -> None:
        self.speakers = dict(speakers or {})
        self.voices: dict[tuple[str, str], Voice] = {}  # by speaker and language
        self.diarizer: Diarizer | None = None
        self.meter = Meter()
        self.history: deque[Sentence] = deque(maxlen=HISTORY)
        self.names = NameMemory()

    def copy(self) -> "SessionState":
        """One that learns by itself from here on. The models are shared."""
        models = [*self.voices.values(), self.diarizer and self.diarizer.segmenter]
        return deepcopy(self, {id(model): model for model in models})


@dataclass
class RunContext:
    backends: Backends
    session: SessionState
    media: Media | None = None  # None if no recording is at hand
    cache: Cache | None = None
    cancel: threading.Event | None = None
    models: Mapping[str, str] = field(default_factory=dict)  # their names, by stage
    layout: Layout | None = None  # the cues of subtitles that a person gave
    closed: bool = False  # nobody reads the results any more
    synthesized: set[int] = field(default_factory=set)  # ids of sentences that were not cached

    @property
    def options(self) -> Options:
        return self.backends.options

    def check_cancelled(self) -> None:
        if self.closed or exiting() or (self.cancel and self.cancel.is_set()):
            raise CancelledError("the work was cancelled")
