"""The document as JSON, laid out for a person to edit."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vivavoce.document import Document, Line, Media, Sentence, Word
from vivavoce.errors import InputError, excerpt
from vivavoce.files import composed, parse_json, read_text, write_text
from vivavoce.formats.document_faults import value_faults
from vivavoce.text.languages import normalize
from vivavoce.text.marks import is_edited

if TYPE_CHECKING:
    from pydantic_core import SchemaValidator

FORMAT = 2
"""Format 2 only added optional fields and flags, so format 1 is read as it is."""
RECEIPT = "receipt"
"""The key under which a job notes how it made the files. It is no part of the document."""

_MOST_FAULTS = 10
_WORD_DEPTH = 5
_compact = json.JSONEncoder(ensure_ascii=False).encode
# These keys are always written, in this order; others follow when they differ from their default.
_KEYS: dict[type, tuple[str, ...]] = {
    Media: ("path", "duration"),
    Sentence: ("id", "speaker", "confidence", "flags", "source", "target", "links"),
    Line: ("language", "text", "start", "end", "words"),
    Word: ("text", "start", "end", "emphasis"),
}
_SLIPS = {  # json's messages, and what a person did to get them
    "Expecting ','": 'a comma is missing, or a " within text is not written as \\"',
    "Expecting property": 'a comma is left over, or a name is not in straight "quotes"',
    "Invalid control": 'text has a line break or a tab in it, or lacks its closing straight "',
    "Invalid \\escape": r"a backslash within text is written twice, as in \\*",
}
_CAUSES = {  # pydantic's kinds of fault, in words for a person with a text editor
    "missing": "it is missing",
    "unexpected_keyword_argument": "there is no such field",
    "dataclass_type": "it should be an object, in { }",
    "tuple_type": "it should be a list, in [ ]",
    "string_type": "it should be text, in double quotes",
}


def to_data(value: Any) -> Any:
    """A document or any part of one, such as a sentence, as data for `json.dumps`."""
    if isinstance(value, float):
        return round(float(value), 3) + 0.0
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, (tuple, list)):
        return [to_data(item) for item in value]
    if type(value) in _KEYS:  # The most common records are found without a search.
        return _fields(value)
    if isinstance(value, Document):
        parts = {part.name: to_data(getattr(value, part.name)) for part in fields(value)}
        return {"format": FORMAT} | {key: part for key, part in parts.items() if part is not None}
    if is_dataclass(value):
        return _fields(value)
    if isinstance(value, Mapping):
        return {key: to_data(item) for key, item in value.items()}
    return to_data(value.item()) if hasattr(value, "item") else value  # NumPy's scalars


def to_json(document: Document, receipt: Mapping[str, Any] | None = None) -> str:
    return laid_out(to_data(document), receipt)


def laid_out(data: dict[str, Any], receipt: Mapping[str, Any] | None = None) -> str:
    """A document's data as the text of its file."""
    return _layout(data | ({RECEIPT: receipt} if receipt else {})) + "\n"


def write_document(path: Path, document: Document) -> None:
    write_text(path, to_json(document))


def read_document(path: Path) -> Document:
    return from_json(read_text(path), str(path))


def from_json(text: str, name: str = "the document") -> Document:
    try:
        data = parse_json(text)
    except json.JSONDecodeError as error:
        ids = re.findall(r'"id"\s*:\s*(\d{1,9})', text[: error.pos])
        where = f"line {error.lineno}, column {error.colno}"
        where += f", in or after sentence {ids[-1]}" if ids else ""
        cause = next((v for k, v in _SLIPS.items() if error.msg.startswith(k)), error.msg)
        raise InputError(f"{name} is not valid JSON at {where}: {cause}") from error
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}") from error
    return from_data(data, name)


def from_data(data: Any, name: str = "the document") -> Document:
    """Raises an `InputError` that names each sentence and field at fault."""
    if not isinstance(data, dict) or "sentences" not in data:
        raise InputError(f'{name} is not a Vivavoce document: it has no "sentences"')
    if (version := data.get("format", FORMAT)) not in (1, "1", FORMAT, str(FORMAT)):
        raise InputError(
            f"{name} has format {excerpt(repr(version))}, and this Vivavoce reads up to {FORMAT}; "
            "if it was written by a newer one, upgrade"
        )
    faults: list[str] = []
    head = {key: value for key, value in data.items() if key not in ("format", RECEIPT)}
    listed = head.pop("sentences") if isinstance(data["sentences"], list) else []
    document: Document = _built(Document, head, "", faults)
    sentences = []
    for number, item in enumerate(listed, 1):
        given = item.get("id") if isinstance(item, dict) else None
        where = f"sentence {excerpt(str(given)) if isinstance(given, int) else number}, "
        sentences.append(_built(Sentence, item, where, faults))
        if len(faults) > _MOST_FAULTS:
            break
    if not faults:
        document = replace(document, sentences=_numbered(sentences))
        faults += islice(value_faults(document), _MOST_FAULTS + 1)
    if faults:
        more = ["and more"] * (len(faults) > _MOST_FAULTS)
        raise InputError(f"{name}: " + "\n  ".join([*faults[:_MOST_FAULTS], *more]))
    speakers = {_name(label): speaker for label, speaker in document.speakers.items()}
    return replace(document, speakers=speakers, sentences=tuple(map(_tidied, document.sentences)))


def _fields(record: Any) -> dict[str, Any]:
    kind: type = type(record)
    data = {key: to_data(getattr(record, key)) for key in _KEYS.get(kind, ())}
    for key, default, written in _optional(kind):
        if (value := getattr(record, key)) != default and (value := to_data(value)) != written:
            data[key] = value
    if kind is Word:  # rounding 0.4996 up would stress the word
        data["emphasis"] = math.floor(record.emphasis * 1000 + 1e-6) / 1000
    return data


@cache
def _optional(kind: Any) -> list[tuple[str, Any, Any]]:
    """The other fields, each with its default as it is and as data."""
    others = (part for part in fields(kind) if part.name not in _KEYS.get(kind, ()))
    return [(part.name, part.default, to_data(part.default)) for part in others]


def _layout(data: Any, depth: int = 0) -> str:
    """JSON with a line for each field and for each word."""
    inner, outer = "\n" + " " * (depth + 1), "\n" + " " * depth
    if data and isinstance(data, dict) and depth < _WORD_DEPTH:
        items = (f"{_compact(key)}: {_layout(item, depth + 1)}" for key, item in data.items())
        return "{" + inner + f",{inner}".join(items) + outer + "}"
    if data and isinstance(data, list) and isinstance(data[0], dict):
        return "[" + inner + f",{inner}".join(_layout(x, depth + 1) for x in data) + outer + "]"
    return _compact(data)


def _built(kind: type, data: Any, where: str, faults: list[str]) -> Any:
    """The record that the data describes; or None, and what is wrong is added to `faults`."""
    from pydantic import ValidationError

    try:
        return _validator(kind).validate_python((data,))[0]
    except ValidationError as error:
        for fault in error.errors(include_url=False)[: _MOST_FAULTS + 1]:
            steps = (f"[{s}]" if isinstance(s, int) else f".{excerpt(s)}" for s in fault["loc"][1:])
            cause = _CAUSES.get(fault["type"], fault["msg"].replace("Input", "it", 1))
            faults.append(f"{where}{''.join(steps).lstrip('.')}".rstrip(", ") + f": {cause}")
        return None


@cache
def _validator(kind: Any) -> "SchemaValidator":
    from pydantic import ConfigDict, TypeAdapter
    from pydantic_core import SchemaValidator

    def hasty(schema: Any) -> Any:
        """Lists stop at their first bad item: describing a million would take gigabytes."""
        if isinstance(schema, dict):
            stops = {"fail_fast": True} if schema.get("type") in ("tuple", "dict") else {}
            return {key: hasty(value) for key, value in schema.items()} | stops
        return list(map(hasty, schema)) if isinstance(schema, list) else schema

    # A dataclass takes no settings itself, only from a type around it.
    settings = ConfigDict(extra="forbid", allow_inf_nan=False)
    return SchemaValidator(hasty(TypeAdapter(tuple[kind], config=settings).core_schema))


def _numbered(sentences: list[Sentence]) -> tuple[Sentence, ...]:
    """Sentences that a person added without an id get the next free ones."""
    free = count(max((sentence.id for sentence in sentences), default=0) + 1)
    return tuple(s if s.id else replace(s, id=next(free)) for s in sentences)


def _tidied(sentence: Sentence) -> Sentence:
    """What a person may type in several ways, in the one that Vivavoce writes."""

    def tidied(line: Line) -> Line:
        text = composed(line.text)
        text = text if text == line.text or is_edited(line) else line.text
        return replace(line, language=normalize(line.language), text=text)

    source, target = tidied(sentence.source), sentence.target and tidied(sentence.target)
    return replace(sentence, source=source, target=target, speaker=_name(sentence.speaker))


def _name(speaker: str) -> str:
    return composed(speaker).strip()
