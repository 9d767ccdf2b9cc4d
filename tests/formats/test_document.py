import json
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentences import said

from vivavoce.document import Delivery, Document, Flag, Media, Profile, Speaker, Word
from vivavoce.errors import InputError
from vivavoce.formats.document import from_data, from_json, read_document, to_data, to_json

DOCUMENT = Document(
    Media("call.wav", 3.1),
    {"recognizer": "whisper-small"},
    {"A": Speaker(110.5, "john")},
    (
        said("Un *petit* chien.", 0, 1.5, "A *small* dog.", id=1, links=((0, 0), (1, 1))),
        said("Oui.", 2, 3, "Yes.", id=2, flags=(Flag.NUMBER,)),
    ),
)


def test_the_public_keys_are_always_there_and_others_only_when_they_say_something():
    data = json.loads(to_json(DOCUMENT))
    assert data["format"] == 2 and data["media"] == {"path": "call.wav", "duration": 3.1}
    first = data["sentences"][0]
    assert list(first) == ["id", "speaker", "confidence", "flags", "source", "target", "links"]
    assert list(first["source"]) == ["language", "text", "start", "end", "words"]
    assert first["source"]["words"][1] == {"text": "petit", "start": 0.5, "end": 1, "emphasis": 1}
    assert first["target"]["start"] is None and data["sentences"][1]["flags"] == ["number"]
    assert to_data(said("Oui."))["target"] is None


def test_everything_comes_back():
    word = Word("狗", 0.25, 0.5, 0.75, True, Profile((0.5, 0.25), (3.0,), (2.0,)), 0.5, "gou")
    first = DOCUMENT.sentences[0]
    target = replace(first.target, words=(word,) * 3, delivery=Delivery(1.25, -3.0, 2.0))
    document = replace(DOCUMENT, sentences=(replace(first, target=target),))
    assert from_json(to_json(document)) == document
    assert "狗" in to_json(document)


def test_rounding_takes_numpy_numbers_and_never_adds_a_stress():
    data = to_data(Word("a", np.float32(0.1), 0.30000004, np.float32(0.4999)))
    assert json.dumps(data) == '{"text": "a", "start": 0.1, "end": 0.3, "emphasis": 0.499}'


def test_a_document_saved_by_notepad_reads_the_same(tmp_path):
    (path := tmp_path / "a.json").write_text(to_json(DOCUMENT), "utf-8-sig", newline="\r\n")
    assert read_document(path) == DOCUMENT


def test_what_is_only_typed_another_way_reads_the_same():
    document = Document(sentences=(said("Déjà vu.", id=1),))
    data = to_data(document) | {"format": 1.0}
    data["sentences"][0]["speaker"] = "A "
    data["sentences"][0]["source"] |= {
        "language": " FR",
        "text": unicodedata.normalize("NFD", "Déjà vu."),
    }
    assert from_data(data) == document


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("target.text", "*Yes.", r"sentence 2, target\.text: a stress mark is not closed"),
        ("target.text", 5, r"sentence 2, target\.text: it should be text"),
        ("target.txet", "No.", r"sentence 2, target\.txet: there is no such field"),
        ("target", "No.", "sentence 2, target: it should be an object"),
        ("source.start", "soon", r"sentence 2, source\.start: it should be a valid number"),
        ("source.end", 1, r"sentence 2, source\.end"),
        ("source.end", float("nan"), r"sentence 2, source\.end"),
        ("source.language", "??", r"sentence 2, source\.language"),
        ("speaker", " ", "sentence 2, speaker: it is empty"),
        ("flags", ["odd"], r"sentence 2, flags\[0\]: it should be 'unclear'"),
        ("links", [[0, 7]], r"sentence 2, links: \[0, 7\]"),
        ("id", 1, "sentence 1, id: an earlier sentence"),
    ],
)
def test_a_bad_edit_is_named_by_sentence_and_field(place, value, message):
    data = to_data(DOCUMENT)
    *parents, key = place.split(".")
    (data["sentences"][1][parents[0]] if parents else data["sentences"][1])[key] = value
    with pytest.raises(InputError, match=message):
        from_data(data)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ('"Say "yes"."', 'a " within text'),
        ('"Yes.",', "a comma is left over|trailing comma"),
        ('"Yes.\nNo."', "a line break"),
        ('"Yes.”', "closing straight"),
        (r'"Press \*."', "a backslash"),
    ],
)
def test_a_slip_in_the_json_is_named_by_line_sentence_and_cause(typed, cause):
    with pytest.raises(InputError, match=rf"line \d+, column \d+, .* sentence 2: .*({cause})"):
        from_json(to_json(DOCUMENT).replace('"Yes."', typed, 1))


def test_a_newer_format_and_other_json_are_refused():
    with pytest.raises(InputError, match=r"format 3.*upgrade"):
        from_data(to_data(DOCUMENT) | {"format": 3})
    with pytest.raises(InputError, match="not a Vivavoce document"):
        from_json("[1]")


def test_an_added_sentence_needs_only_its_text():
    data = to_data(DOCUMENT)
    data["sentences"].insert(1, {"source": {"language": "fr", "text": "Non."}})
    assert [sentence.id for sentence in from_data(data).sentences] == [1, 3, 2]


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


@given(st.randoms(use_true_random=False), JSON)
def test_any_value_anywhere_is_read_or_refused_in_words(random, value):
    data = node = to_data(DOCUMENT)
    key = "sentences"
    while node[key] and isinstance(node[key], dict | list) and random.random() < 0.85:
        node = node[key]
        key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
    node[key] = value
    try:
        document = from_data(data)
    except InputError as error:
        assert "sentence" in str(error)
    else:
        assert len(from_json(to_json(document)).sentences) == len(document.sentences)
