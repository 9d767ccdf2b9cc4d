import pytest

from vivavoce.errors import InputError
from vivavoce.packs.lexicon.storage import (
    LEXICON,
    Entry,
    Lexicon,
    load_lexicon,
    read_rules,
    save_lexicon,
)

ENTRIES = [Entry("nga", ("ŋ", "a"), 1204, {"fr": ("moi",)}, "a1 0.5"), Entry("wa", ("w", "a"), 3)]


@pytest.fixture
def resaved(tmp_path):
    def resaved(change):
        save_lexicon(part := tmp_path / "lexicon.1", Lexicon(ENTRIES))
        (tmp_path / LEXICON).write_text(change((part / LEXICON).read_text("utf-8-sig")), "utf-8")
        return load_lexicon(part)

    return resaved


def test_only_a_changed_row_counts_as_corrected(resaved):
    lexicon = resaved(lambda text: text.replace("1204", "1.204E+03").replace("wa\t", "oua\t"))
    assert [(e.spelling, e.checked) for e in lexicon.entries] == [("nga", False), ("oua", True)]


@pytest.mark.parametrize("name", ["lexicon.csv", "lexicon.txt"])
def test_a_copy_that_a_spreadsheet_saved_beside_it_is_not_ignored(resaved, tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=f"{name} looks like .* rename it"):
        resaved(lambda text: text)


def test_a_deleted_row_is_no_word(resaved):
    assert resaved(lambda text: text.split("wa\t")[0]) == (ENTRIES[:1], {("w", "a")})


def test_phones_lost_to_a_legacy_encoding_are_not_taken_for_corrections(resaved):
    with pytest.raises(InputError, match="lost in saving"):
        resaved(lambda text: text.encode("cp1252", "replace").decode())


@pytest.mark.parametrize("text", ["ʃ,sh\nt ʃ,ch\n", "Letters;Phones\nsh;/ʃ/\nch;[t ʃ]\n"])
def test_spelling_rules_need_no_header(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    assert read_rules(str(tmp_path / "a.csv")) == {"ʃ": "sh", "t ʃ": "ch"}
