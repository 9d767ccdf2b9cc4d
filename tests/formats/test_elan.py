import re
import xml.etree.ElementTree as ET

import pytest
from readers import SAMPLES

from vivavoce.errors import InputError, OptionError
from vivavoce.formats.corpus import Interval
from vivavoce.formats.elan import read_elan, write_elan

SESSION = (SAMPLES / "elan.eaf").read_text("utf-8")


@pytest.fixture
def session(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk" / "day 1.wav").touch()
    (tmp_path / "day1.eaf").write_text(SESSION, encoding="utf-8")
    return tmp_path / "day1.eaf"


def test_chosen_tiers_make_a_row_on_the_clock_of_the_moved_recording(session):
    (row,) = read_elan(session, ["ft@A", "en=en@*", "phones=words"], session.parent / "disk")
    assert (row.audio.name, row.start, row.end, row.speaker) == ("day 1.wav", 1.5, 3.0, "A")
    assert row.translations == {"fr": "J'y suis & j'y reste", "en": "I am"}
    assert row.phones == ("s", "e", "m")


def test_a_recording_is_found_beside_the_file(session):
    assert read_elan(session, ["ft@A"])[0].audio is None
    moved = (session.parent / "disk" / "day 1.wav").rename(session.with_name("day 1.wav"))
    assert read_elan(session, ["ft@A"])[0].audio == moved


@pytest.mark.parametrize("tiers", [[], ["fr=absent"], ["en@A"]])
def test_a_bad_choice_lists_the_tiers(session, tiers):
    with pytest.raises((InputError, OptionError), match="'words', 'ft@A', 'en@A'"):
        read_elan(session, tiers)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<a/>",
        SESSION[:900],
        SESSION.replace('F="a1', 'F="a5'),
        SESSION.replace("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>'),
    ],
    ids=["empty", "other", "cut", "circular", "entities"],
)
def test_a_damaged_file_is_named(session, text):
    session.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=r"day1\.eaf"):
        read_elan(session, ["ft@A"])


def test_words_between_which_no_time_was_set_keep_their_order(tmp_path):
    words = [Interval(n, n + 1, word) for n, word in enumerate(["we", "are", "all", "here"])]
    write_elan(path := tmp_path / "a.eaf", {"en": words}, tmp_path / "a.wav")
    path.write_text(re.sub(' TIME_VALUE="[123]000"', "", path.read_text("utf-8")), "utf-8")
    (row,) = read_elan(path, ["en=en"])
    assert (row.start, row.end, row.translations) == (0, 4, {"en": "we are all here"})


def test_phones_timed_one_by_one_join_their_sentence(tmp_path):
    tiers = {
        "en": [Interval(1, 2, "I am")],
        "ipa": [Interval(1, 1.2, "s"), Interval(1.2, 2, "e m")],
    }
    write_elan(tmp_path / "a.eaf", tiers, tmp_path / "a.wav")
    (row,) = read_elan(tmp_path / "a.eaf", ["phones=ipa", "en=en"])
    assert (row.start, row.end, row.phones) == (1, 2, ("s", "e", "m"))


@pytest.mark.parametrize("copied", [True, False])
def test_new_tiers_read_back_and_spare_the_old(session, copied):
    copy, audio = session.parent / "out" / "copy.eaf", session.parent / "disk" / "day 1.wav"
    spans = [Interval(1.5, 2.1, "<bo>"), Interval(2.0, 2.4, "lan")]
    write_elan(copy, {"words": spans}, audio, session if copied else None)
    rows = read_elan(copy, ["phones=words-2" if copied else "phones=words"])
    assert [(r.start, r.end, *r.phones) for r in rows] == [(1.5, 2.1, "<bo>"), (2.1, 2.4, "lan")]
    assert rows[0].audio.resolve() == audio
    root = ET.parse(copy).getroot()
    order = ["HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LANGUAGE"]
    assert list(root) == sorted(root, key=lambda element: order.index(element.tag))
    if copied:
        assert read_elan(copy, ["en=en@A"])[0].translations == {"en": "I am"}
        (sentence,) = read_elan(copy, ["en=en@A", "phones=words"])
        assert sentence.phones == ("s", "e", "m")
        assert root.findtext("HEADER/PROPERTY") == "7"
    assert session.read_text(encoding="utf-8") == SESSION
