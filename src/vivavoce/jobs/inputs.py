"""The files that a user names, and what each of them holds."""

import logging
import math
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from vivavoce.audio.decode import probe
from vivavoce.document import Document, Line, Sentence
from vivavoce.errors import InputError, OptionError
from vivavoce.formats.document import read_document
from vivavoce.formats.subtitles import SUFFIXES, read_subtitles
from vivavoce.formats.subtitles.layout import excerpted
from vivavoce.formats.text import read_sentences
from vivavoce.jobs.receipt import read_receipt
from vivavoce.options import Options
from vivavoce.text.edits import revised
from vivavoce.text.languages import base, languages, normalize

_RECORDING = re.compile(
    r"\.(3g[p2]|aac|ac3|aif[cf]?|amr|ape|asf|au|avi|caf|divx|dts|dv|eac3|f4v|flac|flv|gsm|m2?ts"
    r"|m4[abv]|mk[av]|mov|mp[234]|mpe?g|mpga|mxf|og[agv]|opus|rm(vb)?|sph|spx|ts|vob|w64|wav"
    r"|web[am]|wm[av]|wtv|wv)",
    re.IGNORECASE,
)
_BYTES_A_SECOND = {".txt": 15, ".json": 700, **dict.fromkeys(SUFFIXES, 30)}
_SOUND_BYTES_A_SECOND = 4000  # as browsers record, who state no length

logger = logging.getLogger(__name__)


def is_text(path: Path) -> bool:
    return path.suffix.lower() in (*SUFFIXES, ".txt", ".json")


def recordings_in(folder: Path) -> Iterator[Path]:
    """The audio and video at any depth, but for hidden files and the outputs of earlier runs."""

    def unreadable(error: OSError) -> None:
        logger.warning("cannot look in %s: %s", error.filename, error.strerror)

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        folders[:] = [name for name in folders if not _is_output(Path(parent, name))]  # stems
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if _RECORDING.fullmatch(path.suffix) and not _is_output(path):
                yield path


def length_s(path: Path, options: Options) -> float:
    """Roughly how much speech there is to work on. A bad input has none, and fails in its turn."""
    try:
        guess = path.stat().st_size / _BYTES_A_SECOND.get(
            path.suffix.lower(), _SOUND_BYTES_A_SECOND
        )
        length = guess if is_text(path) else probe(path).duration or guess
    except (InputError, OSError):
        return 0.0
    return max(0.0, min(length, options.end or math.inf) - (options.start or 0.0))


def read_input(path: Path, options: Options) -> Document:
    """The sources in subtitles, a text or a document, from the options' start to their end."""
    if path.suffix.lower() == ".json":
        document = read_document(path)
        sentences = [_to_translate(sentence) for sentence in document.sentences]
        if any(s.target and s.target.language != options.to for s in document.sentences):
            speakers = {name: replace(one, voice=None) for name, one in document.speakers.items()}
            document = replace(document, speakers=speakers)  # its voices speak another language
    else:
        document = _read_text(path, _language(path, options))
        if not (sentences := list(document.sentences)):
            raise InputError(f"{path} is empty: it holds no sentences")
    chosen = tuple(s for s in sentences if s.source.words and _within(s.source, options))
    if options.translation:  # Its sentences are cut otherwise, and it has its own cues.
        document = replace(document, layout=None)
    if document.layout and (options.start or options.end):
        document = replace(document, layout=excerpted(document.layout, {s.id for s in chosen}))
    return replace(document, sentences=chosen)


def recording_of(document: Document, folder: Path) -> Path | None:
    """Where the recording of a document in this folder is now: as noted, or else beside it."""
    noted = Path(document.media.path or "")
    places = filter(os.path.isfile, (folder / noted, folder / noted.name))
    return next((place for place in places if not is_text(place)), None)


def _read_text(path: Path, language: str) -> Document:
    if path.suffix.lower() in SUFFIXES:
        return read_subtitles(path, language)
    return Document(sentences=tuple(read_sentences(path, language)))


def _is_output(path: Path) -> bool:
    stem = path.with_suffix("")
    return read_receipt(stem.with_suffix("") if stem.suffix == ".burned" else stem).lists(path)


def _to_translate(sentence: Sentence) -> Sentence:
    return replace(sentence, source=revised(sentence.source), target=None, links=(), flags=())


def _within(line: Line, options: Options) -> bool:
    if line.start is None:
        return True
    return (options.start or 0) <= line.start and (options.end is None or line.start < options.end)


def _language(path: Path, options: Options) -> str:
    """As given, or as players take it from a name such as talk.fr.srt."""
    if options.language and "," not in options.language:
        return normalize(options.language)
    tag = Path(path.stem).suffix[1:]
    if re.fullmatch("[a-z]{2}([-_][A-Za-z]{2,4})?", tag) and base(tag) in languages():
        return normalize(tag)
    raise OptionError(f"{path} is text, so its language cannot be heard; name it with --from")
