"""Every reader of a file that people type or save, as the tests and the fuzzer call it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from vivavoce.document import Document
from vivavoce.errors import InputError, OptionError
from vivavoce.formats.corpus import read_corpus
from vivavoce.formats.document import from_json, read_document, to_json
from vivavoce.formats.elan import read_elan, write_elan
from vivavoce.formats.glossary import read_glossary
from vivavoce.formats.phrasebook import read_phrasebook
from vivavoce.formats.subtitles import SubtitleTrack, make_cues, read_subtitles, to_srt, to_vtt
from vivavoce.formats.text import read_sentences, to_text
from vivavoce.formats.textgrid import document_textgrid
from vivavoce.options import Options
from vivavoce.packs.lexicon.storage import read_entries, read_rules
from vivavoce.text.marks import parse_line

SAMPLES = Path(__file__).parent / "formats" / "samples"

_READERS = {
    "corpus": lambda path: [
        replace(row, audio=row.audio and row.audio.name) for row in read_corpus(path)
    ],
    "document": read_document,
    "elan": lambda path: [
        replace(row, extra={}) for row in read_elan(path, ["ft@A", "en=en@*", "phones=words"])
    ],
    "glossary": lambda path: read_glossary(path).pairs("en", "fr"),
    "lexicon": read_entries,
    "phrasebook": lambda path: read_phrasebook(path).rows,
    "rules": lambda path: read_rules(str(path)),
    "subtitles": lambda path: read_subtitles(path, "en"),
    "text": lambda path: Document(sentences=tuple(read_sentences(path, "en"))),
}


def read(path):
    """What a file holds, wherever it lies. Its name is that of a sample."""
    return _READERS[path.stem](path)


def exercise(path):
    """A file is refused with a typed error, or else all that it holds can be written again."""
    found = None
    with suppress(InputError, OptionError):
        found = read(path)
    if isinstance(found, Document):
        assert len(from_json(to_json(found)).sentences) == len(found.sentences)
        cues = make_cues(found.sentences, "both")
        assert to_srt(cues).count("-->") == to_vtt(cues).count("-->") == len(cues)
        changed = [replace(s, target=parse_line("Un *autre* mot.", "fr")) for s in found.sentences]
        track = SubtitleTrack.of(replace(found, sentences=tuple(changed)), Options())
        ElementTree.fromstring(track.text("ttml"))
        assert track.text("ass").count("\nDialogue:") == len(track.cues)
        (to_text(found.sentences) + document_textgrid(found)).encode()
    elif found and path.suffix == ".eaf":
        write_elan(copy := path.parent / "copy" / path.name, {}, path.with_suffix(".wav"), path)
        assert len(read(copy)) == len(found)
