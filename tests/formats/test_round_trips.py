"""Whatever text is written into a file stays text, and reads back the same."""

import re
from dataclasses import replace

import parselmouth
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from parselmouth.praat import call

from vivavoce.document import Document, Sentence
from vivavoce.formats.corpus import Interval, Row, read_corpus, write_corpus
from vivavoce.formats.document import read_document, write_document
from vivavoce.formats.elan import read_elan, write_elan
from vivavoce.formats.glossary import Form, read_glossary
from vivavoce.formats.phrasebook import read_phrasebook
from vivavoce.formats.subtitles import make_cues, read_subtitles, to_srt, to_vtt
from vivavoce.formats.table import write_table
from vivavoce.formats.text import read_sentences, to_text
from vivavoce.formats.textgrid import to_textgrid
from vivavoce.packs.lexicon.storage import (
    LEXICON,
    Entry,
    Lexicon,
    read_entries,
    read_rules,
    save_lexicon,
)
from vivavoce.text.marks import make_line, plain_line, plain_text
from vivavoce.text.words import peel

PIECES = [
    *"\"',;|*\\<>{}[]&=+@-!.:é水ب🙂7   ",
    *("a", "b", "<i>", "</i>", "<v A>", "<1>", "&amp;", "{\\i1}", "\\N", "\\h", "]]>", "NOTE"),
    *("-->", " -> ", "1:02", "0:00:01,5"),
]
TEXT = (
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=8)
    .map(lambda pieces: " ".join("".join(pieces).split()))
    .filter(bool)
)
WORDED = st.tuples(TEXT, TEXT).map("x".join)
SHEET = st.sampled_from(["a.csv", "a.tsv"])


@st.composite
def lines(draw):
    """With some of its words stressed, but never the first."""
    first, *rest = plain_line(draw(TEXT), "en").words
    stress = [float(bool(peel(word.text)[1]) and draw(st.booleans())) for word in rest]
    return make_line(
        [first, *(replace(w, emphasis=e) for w, e in zip(rest, stress, strict=True))], "en"
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@given(st.lists(lines(), max_size=3))
def test_text_and_documents(folder, found):
    sentences = [Sentence(line, id=number) for number, line in enumerate(found, 1)]
    (folder / "a.txt").write_text(to_text(sentences), "utf-8")
    assert read_sentences(folder / "a.txt", "en") == sentences
    write_document(folder / "a.json", Document(sentences=tuple(sentences)))
    assert list(read_document(folder / "a.json").sentences) == sentences


def is_brief_speech(line):
    return len(line.text) < 30 and re.fullmatch(r"[^\W_][^\[(:：#♪]*", plain_text(line))


@settings(suppress_health_check=[HealthCheck.filter_too_much])
@given(st.lists(lines().filter(is_brief_speech), max_size=6))
def test_subtitles(folder, found):
    timed = [replace(line, start=5 * n, end=5 * n + 2) for n, line in enumerate(found)]
    for write in (to_srt, to_vtt):
        (folder / "a.srt").write_text(write(make_cues([*map(Sentence, timed)])), "utf-8")
        assert [s.source for s in read_subtitles(folder / "a.srt", "en").sentences] == timed


@given(st.lists(st.tuples(TEXT, TEXT, TEXT), min_size=1, max_size=3), SHEET)
def test_corpora(folder, texts, name):
    rows = [
        Row(id=f"r{n}", speaker=who, text=text, translations={"en": en}, start=n / 4)
        for n, (who, text, en) in enumerate(texts)
    ]
    write_corpus(folder / "a.jsonl", rows)
    cells = [(row.id, row.speaker, row.text, row.translations["en"], row.start) for row in rows]
    write_table(folder / name, [("id", "speaker", "text", "translations.en", "start"), *cells])
    assert read_corpus(folder / "a.jsonl") == read_corpus(folder / name) == rows


@given(st.lists(st.tuples(WORDED, WORDED), min_size=1, max_size=3), SHEET)
def test_glossaries_phrasebooks_and_spelling_rules(folder, texts, name):
    pairs = [(f"{n}{left}", right) for n, (left, right) in enumerate(texts)]
    write_table(folder / name, [("en", "fr"), *pairs])
    assert read_glossary(folder / name).pairs("en", "fr") == [(Form(a), Form(b)) for a, b in pairs]
    write_table(folder / name, [("phones", "letters"), *pairs])
    assert read_rules(str(folder / name)) == dict(pairs)
    write_table(folder / name, [("en",), *((plain_line(a, "en").text,) for a, _ in pairs)])
    assert read_phrasebook(folder / name).sentences("en") == [a for a, _ in pairs]


@given(st.lists(st.tuples(TEXT, WORDED, TEXT, st.booleans()), max_size=3))
def test_lexicons(folder, rows):
    entries = [
        Entry(word, tuple(phones.split()), 3, {"fr": ("-ant",)}, "", checked, {"note": note})
        for word, phones, note, checked in rows
        if not phones.startswith("[")  # which is how linguists enclose a pronunciation
    ]
    save_lexicon(folder, Lexicon(entries))
    assert read_entries(folder / LEXICON) == entries


@given(st.lists(TEXT, min_size=1, max_size=3))
def test_elan_and_praat(folder, labels):
    spans = [Interval(n, n + 1, label) for n, label in enumerate(labels)]
    write_elan(folder / "a.eaf", {"notes": spans}, folder / "a.wav")
    rows = read_elan(folder / "a.eaf", ["en=notes"])
    assert [(row.start, row.end, row.translations["en"]) for row in rows] == spans
    (folder / "a.TextGrid").write_text(to_textgrid({"notes": spans}), "utf-8")
    grid = parselmouth.read(str(folder / "a.TextGrid"))
    assert [call(grid, "Get label of interval", 1, n + 1) for n in range(len(spans))] == labels
