"""A cast file: the people of a series, who keep their voices from one recording to the next."""

import json
import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from vivavoce.dub.casting import Person
from vivavoce.errors import InputError, OutputError
from vivavoce.files import read_json, write_text
from vivavoce.text.languages import base

FORMAT = 1

_LABEL = re.compile(r"[A-Z]\d*")  # A speaker who was only told apart from others, and not named.
_MEMORY_S = 300  # Of speech. Beyond it, a voiceprint still follows a slow change.


@dataclass
class Member:
    name: str
    pitch_hz: float | None = None
    voices: dict[str, str] = field(default_factory=dict)  # by language
    seconds: float = 0.0  # of the speech behind the voiceprint
    voiceprint: list[float] = field(default_factory=list)

    def voice(self, language: str) -> str | None:
        return self.voices.get(language) or self.voices.get(base(language))

    def hear(self, person: Person, seconds: float) -> None:
        """The pitch stays as it was first heard, so that the voice's key does too."""
        self.pitch_hz = self.pitch_hz or person.pitch_hz
        if person.voiceprint is not None:
            known = min(self.seconds, _MEMORY_S) * np.array(self.voiceprint or 0.0)
            mean = known + seconds * person.voiceprint
            self.voiceprint = (mean / (np.linalg.norm(mean) + 1e-9)).round(4).tolist()
            self.seconds = round(self.seconds + seconds, 1)


@dataclass
class Cast:
    members: list[Member]

    def find(
        self, label: str, person: Person, present: Collection[str], same_voice: float
    ) -> Member:
        """The member of that name, or with that voiceprint, or else a new one.

        Those who are `present` are other speakers of the same recording.
        """
        named = not _LABEL.fullmatch(label)
        for member in self.members:
            if named and member.name.casefold() == label.casefold():
                return member
        if (heard := person.voiceprint) is not None:
            others = (m for m in self.members if m.name not in present)
            likeness = [
                (heard @ m.voiceprint, m) for m in others if len(m.voiceprint) == len(heard)
            ]
            best, nearest = max(likeness, key=lambda pair: pair[0], default=(-1, None))
            if nearest and best >= same_voice:
                return nearest
        names = {member.name for member in self.members}
        free = (name for number in count(1) if (name := f"Person {number}") not in names)
        self.members.append(Member(label if named else next(free)))
        return self.members[-1]


def read_cast(path: Path, version: int) -> Cast:
    """An absent file is an empty cast. `version` is that of the voiceprints."""
    if not path.exists():
        return Cast([])
    data = read_json(path)
    if not (isinstance(data, dict) and isinstance(data.get("people"), list)):
        raise InputError(f'{path} is not a cast file: it has no list of "people"')
    if data.get("format", FORMAT) != FORMAT or data.get("voiceprints", version) != version:
        raise InputError(f"{path} was made by another version of Vivavoce; start a new cast file")
    cast = Cast([_member(one, f"{path}, person {n}") for n, one in enumerate(data["people"], 1)])
    if len({member.name for member in cast.members}) < len(cast.members):
        raise InputError(f"{path}: two people have the same name")
    return cast


@contextmanager
def edited_cast(path: Path, version: int) -> Iterator[Cast]:
    """The cast, to be changed and saved. Other jobs that share the file wait meanwhile."""
    lock = FileLock(path.with_name(f".{path.name.lstrip('.')}.lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    try:
        yield (cast := read_cast(path, version))
        people = ",\n".join(f" {json.dumps(vars(m), ensure_ascii=False)}" for m in cast.members)
        write_text(
            path, f'{{"format": {FORMAT}, "voiceprints": {version}, "people": [\n{people}\n]}}\n'
        )
    finally:
        lock.release()


def _member(data: Any, where: str) -> Member:
    def is_number(value: Any) -> bool:
        return isinstance(value, int | float) and math.isfinite(value)

    try:
        member = Member(**data)
    except TypeError as error:
        raise InputError(
            f"{where}: it needs a name, and may have {', '.join(list(vars(Member('')))[1:])}"
        ) from error
    voices, numbers = member.voices, member.voiceprint
    faults = {
        "name should be text": not isinstance(member.name, str),
        "pitch_hz should be a number above 0": member.pitch_hz is not None
        and not (is_number(member.pitch_hz) and member.pitch_hz > 0),
        'voices should be like {"en": "john"}': not (
            isinstance(voices, dict) and all(isinstance(v, str) for v in voices.values())
        ),
        "seconds should be a number": not (is_number(member.seconds) and member.seconds >= 0),
        "voiceprint should be a list of numbers": not (
            isinstance(numbers, list) and all(map(is_number, numbers))
        ),
    }
    for fault in (fault for fault, found in faults.items() if found):
        raise InputError(f"{where}: {fault}")
    return member
