from dataclasses import replace

import pytest

from vivavoce.errors import InputError
from vivavoce.formats.corpus import Interval, Row, read_corpus, write_corpus

JSONL = (
    '{"id": 7, "audio": "a/1.wav", "language": "fr", "text": "un *petit* chien", "start": 1.5,'
    ' "end": 62, "translations": {"en": "a small dog"}, "word_times": [[0, 0.2, "un"]],'
    ' "phones": "a b", "take": "2"}\n'
)
CSV = (
    "ID;Audio;Language;Text;Start;End;translations.en;Word times;phones;take\n"
    '7;a\\1.wav;FR;un *petit* chien;1,5;01:02;a small dog;"[[0, 0.2, ""un""]]";a b;2\n'
)


@pytest.mark.parametrize(("name", "text"), [("manifest.jsonl", JSONL), ("manifest.csv", CSV)])
def test_every_field_is_read_from_either_format(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    expected = Row(
        id="7",
        audio=tmp_path / "a/1.wav",
        language="fr",
        text="un *petit* chien",
        translations={"en": "a small dog"},
        start=1.5,
        end=62,
        word_times=(Interval(0, 0.2, "un"),),
        phones=("a", "b"),
        extra={"take": "2"},
    )
    assert read_corpus(tmp_path / name) == read_corpus(tmp_path) == [expected]


def test_every_bad_row_is_listed_at_once(tmp_path):
    (tmp_path / "here.wav").touch()
    (tmp_path / "c.jsonl").write_text(
        '{"id": "a", "audio": "here.wav", "text": "fine"}\n\n'
        '{"id": "b", "audio": "gone.wav", "text": " "}\n'
        '{"id": "a", "audio": "here.wav", "text": "again"}\n'
        '{"id": "c", "audio": "here.wav", "text": "x", "start": "soon"}\n'
        '{"id": "d",\n'
    )
    with pytest.raises(InputError) as error:
        read_corpus(tmp_path / "c.jsonl", need=("audio", "text"))
    causes = str(error.value).splitlines()[1:]
    assert [cause.split(":")[0].strip() for cause in causes] == [f"line {n}" for n in (3, 4, 5, 6)]
    assert causes[0].endswith("gone.wav is missing; no text")
    assert "also on line 1" in causes[1]


def test_an_unquoted_comma_is_not_misread(tmp_path):
    (tmp_path / "c.csv").write_text("id,text\n1,yes\n2,no, thanks\n")
    with pytest.raises(InputError, match="line 3: more cells"):
        read_corpus(tmp_path / "c.csv")


def test_a_column_is_a_translation_only_if_it_names_a_language(tmp_path):
    (tmp_path / "c.csv").write_text("text,Translation (English),translation_ok\noui,yes,#N/A\n")
    [row] = read_corpus(tmp_path / "c.csv")
    assert (row.translations, row.extra) == ({"en": "yes"}, {"translation_ok": "#N/A"})


def test_text_that_a_spreadsheet_destroyed_is_not_learned_from(tmp_path):
    (tmp_path / "c.csv").write_text("text,translations.zh\nWhat??,????\n#NAME?,\nWhat??,\n")
    with pytest.raises(InputError, match=r"line 2: .* lost its letters.*\n  line 3: #NAME.*text$"):
        read_corpus(tmp_path / "c.csv")


def test_a_needed_translation_is_named(tmp_path):
    (tmp_path / "c.jsonl").write_text(JSONL)
    assert read_corpus(tmp_path / "c.jsonl", need=["translations.en"])
    with pytest.raises(InputError, match="no translation into de"):
        read_corpus(tmp_path / "c.jsonl", need=["translations.de"])


def test_a_corpus_written_elsewhere_still_finds_its_recordings(tmp_path):
    (tmp_path / "c.jsonl").write_text(JSONL)
    [row] = read_corpus(tmp_path / "c.jsonl")
    write_corpus(tmp_path / "out" / "c.jsonl", [row])
    [again] = read_corpus(tmp_path / "out" / "c.jsonl")
    assert replace(again, audio=again.audio.resolve()) == row


def test_the_real_corpora_are_read(data):
    for path in data.glob("*/manifest.jsonl"):
        assert len(read_corpus(path, need=["audio"])) == path.read_bytes().count(b"\n")


def test_a_fault_of_every_row_is_not_buried_under_line_numbers(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"language": "fr"}\n' * 200)
    with pytest.raises(InputError, match=r"lines 1, 2, .* 20 and 180 more: .*text"):
        read_corpus(path, need=("text",))
