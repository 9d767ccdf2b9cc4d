"""Gives each speaker a voice, once enough of their speech has been heard."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from vivavoce.audio.decode import select_track
from vivavoce.audio.pitch import STEP_S, track
from vivavoce.document import Line, Sentence, Speaker
from vivavoce.dub.casting import Person
from vivavoce.dub.original import Format, Reader
from vivavoce.dub.series import edited_cast, read_cast
from vivavoce.errors import InputError, OptionError
from vivavoce.listen import voiceprints
from vivavoce.pipeline.context import RunContext
from vivavoce.pipeline.translate import Candidates
from vivavoce.protocols import RATE, Floats, Voice

_ENOUGH_S = 45  # of a person's speech; more changes neither their pitch nor their voiceprint
_AHEAD_S = 180  # of the recording, which is as long as their first sentence waits for it


class Casting:
    """The voices of one run. Its sentences must pass through `looking_ahead`.

    The voices of `absent` speakers are free, so a person who was only renamed can keep theirs.
    """

    def __init__(self, context: RunContext, absent: Collection[str] = ()) -> None:
        self._context, self._absent = context, absent
        self._ahead: deque[Candidates] = deque()
        self._members: dict[str, str] = {}  # the cast file's name for each speaker
        self._heard: dict[str, list[Line]] = {}
        if context.options.cast:  # A bad file is refused before the work starts.
            read_cast(context.options.cast, voiceprints.VERSION)

    def looking_ahead(self, sentences: Iterable[Candidates]) -> Iterator[Candidates]:
        """The same sentences. The first of a speaker who has no voice waits for more of theirs."""
        for candidates in sentences:
            self._ahead.append(candidates)
            source, heard = candidates[0].source, self._heard.setdefault(candidates[0].speaker, [])
            if _seconds([source]) and _seconds(heard) < _ENOUGH_S:
                heard.append(source)
            while self._ahead and not self._waits(self._ahead[0][0], source):
                yield self._ahead.popleft()
        while self._ahead:
            yield self._ahead.popleft()

    def voice(self, name: str, language: str) -> Voice:
        """The speaker's voice: chosen once, and unlike the others' if it can be."""
        session = self._context.session
        if (name, language) not in session.voices:
            speaker = session.speakers.setdefault(name, Speaker())
            where = f"speakers.{name}.voice"
            if self._is_settled(name):
                voice = self._cast(language, speaker, None, (), where)
            else:
                voice = self._chosen(name, language, self._person(name))
            session.voices[name, language] = voice
        return session.voices[name, language]

    def _chosen(self, name: str, language: str, person: Person) -> Voice:
        session, path = self._context.session, self._context.options.cast
        speaker = session.speakers[name] = replace(session.speakers[name], pitch_hz=person.pitch_hz)
        if path is None:
            return self._cast(language, speaker, person)
        with edited_cast(path, voiceprints.VERSION) as cast:
            member = cast.find(name, person, self._members.values(), voiceprints.SAME_VOICE)
            member.hear(person, _seconds(self._heard[name]))
            self._members[name] = member.name
            session.speakers[name] = replace(speaker, pitch_hz=member.pitch_hz)
            others = [other.voice(language) for other in cast.members if other is not member]
            speaker = Speaker(member.pitch_hz, member.voice(language))
            where = f"{path}, {member.name}"
            voice = self._cast(language, speaker, person, list(filter(None, others)), where)
            member.voices[language] = speaker.voice or voice.name
            if not member.voiceprint and member.name != name:  # They could not be found again.
                cast.members.remove(member)
        return voice

    def _cast(
        self,
        language: str,
        speaker: Speaker,
        person: Person | None,
        elsewhere: Sequence[str] = (),
        where: str = "",
    ) -> Voice:
        """Voices that are in use `elsewhere` in a series are avoided too."""
        session = self._context.session
        present = (item for item in session.speakers.items() if item[0] not in self._absent)
        taken = {other: one.voice for other, one in present if one.voice}
        taken |= {other: voice.name for (other, _), voice in session.voices.items()}
        voiceprint = person.voiceprint if person else None
        try:
            voices = [*taken.values(), *dict.fromkeys(elsewhere)]
            return self._context.backends.voices.cast(language, speaker, voices, voiceprint)
        except OptionError as error:
            if not speaker.voice:
                raise
            raise InputError(f"{where}: {error}") from error

    def _person(self, name: str) -> Person:
        """From their speech in the recording, or else from what listening found at first."""
        context, options = self._context, self._context.options
        known = context.session.speakers[name].pitch_hz
        if not (path := self._recording) or not self._heard[name]:
            return Person(known)
        sound, form = select_track(path, options.track, options.language), Format(RATE)
        reader = Reader(sound, form, None, None, context.check_cancelled)
        spans = ((line.start or 0, line.end or 0) for line in self._heard[name])
        clips = [reader.read(form.at(a), form.at(min(b, a + _ENOUGH_S)))[:, 0] for a, b in spans]
        return described(clips) or Person(known)

    def _waits(self, first: Sentence, latest: Line) -> bool:
        session, name = self._context.session, first.speaker
        if any(cast == name for cast, _ in session.voices) or self._is_settled(name):
            return False
        if first.source.start is None or latest.start is None or not self._recording:
            return False
        ahead_s = latest.start - first.source.start
        return _seconds(self._heard[name]) < _ENOUGH_S and ahead_s < _AHEAD_S

    def _is_settled(self, name: str) -> bool:
        speaker = self._context.session.speakers.get(name, Speaker())
        return bool(speaker.voice or self._context.options.voice)

    @property
    def _recording(self) -> str | None:
        path = self._context.media and self._context.media.path
        return path if path and os.path.isfile(path) else None  # noqa: PTH113  It never raises.


def described(clips: Sequence[Floats]) -> Person | None:
    """The person who speaks in the clips; nobody, if they have no pitch."""
    samples, step = np.concatenate(clips), round(STEP_S * RATE)
    frames = samples[: len(samples) // step * step].reshape(-1, step)
    hz = track(frames.ravel(), RATE)
    if not hz.any():
        return None
    power, hz = np.convolve(np.square(frames).mean(axis=1), np.ones(3), "same")[hz > 0], hz[hz > 0]
    # Music has a pitch too. It shows between the words, so a quiet frame must be near the loud.
    loud = power >= np.median(power)
    near = np.abs(np.log2(hz / np.median(hz[loud]))) < 0.5
    return Person(round(float(np.median(hz[loud | near])), 1), voiceprints.voiceprint(clips))


def _seconds(lines: Iterable[Line]) -> float:
    return sum(line.end - line.start for line in lines if line.end and line.start is not None)
