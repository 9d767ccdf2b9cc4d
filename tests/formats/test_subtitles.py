from dataclasses import replace
from itertools import pairwise

import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call
from sentences import line, said

from vivavoce.document import Document, Media, Sentence, Word
from vivavoce.errors import InputError
from vivavoce.formats.subtitles import read_subtitles, to_srt, to_vtt
from vivavoce.formats.subtitles.cues import make_cues
from vivavoce.formats.subtitles.markup import plain, width
from vivavoce.formats.subtitles.style import read_style, style_faults
from vivavoce.formats.text import read_sentences, to_text
from vivavoce.formats.textgrid import document_textgrid
from vivavoce.text.marks import make_line, plain_line, plain_text


def rows(cues):
    return [plain(cue.text, cue.format).split("\n") for cue in cues]


@pytest.fixture
def read(tmp_path):
    def read(text, language="en", **saving):
        (path := tmp_path / "a.srt").write_text(text, **{"encoding": "utf-8"} | saving)
        sentences = read_subtitles(path, language).sentences
        return [(s.source.start, s.source.end, s.source.text) for s in sentences]

    return read


def test_stress_is_in_italics_and_the_dub_sets_the_time():
    sentence = replace(said("Un *petit* chien.", 1, 2), target=line("A *small* dog.", 3661.5, 3663))
    cues = make_cues([sentence])
    assert to_srt(cues) == "1\n01:01:01,500 --> 01:01:03,000\nA <i>small</i> dog.\n\n"
    assert to_vtt(cues) == "WEBVTT\n\n01:01:01.500 --> 01:01:03.000\nA <i>small</i> dog.\n\n"
    assert make_cues([sentence], "source")[0].start == 1
    assert rows(make_cues([sentence], "both")) == [["Un petit chien.", "A small dog."]]


def test_cues_break_at_clauses():
    text = "When the rain had stopped at last, we all went down to the harbour, "
    text += "and there we waited for the boat until dark."
    cues = rows(make_cues([said(text, 0, 9)]))
    assert len(cues) == 2 and cues[0][-1].endswith(",")


def test_chinese_is_wrapped_without_spaces_and_keeps_a_name_whole():
    text = "我们今天下午在北京见到了Maria Schmidt教授，她说这个问题非常重要，" * 3
    found = [row for cue in rows(make_cues([said(text, 0, 20, language="zh")])) for row in cue]
    assert "".join(found).replace("MariaS", "Maria S") == text
    assert max(map(width, found)) <= 32 and all("Maria" not in r or "Schmidt" in r for r in found)


def test_a_break_does_not_part_a_small_word_from_its_phrase():
    text = "And then he went back home and he told his mom that it was all over for the team."
    assert rows(make_cues([said(text, 0, 5, language="en")]))[0][0].split()[-1] in (
        "home",
        "told",
        "mom",
    )


def test_a_brief_cue_stays_until_it_can_be_read_or_shares_the_next():
    cues = make_cues([said("No.", 0, 0.2), said("Yes.", 5, 5.2), said("Go.", 5.5, 6, speaker="B")])
    assert [(cue.start, cue.end, cue.text) for cue in cues] == [
        (0, 0.834, "No."),
        (5, 6, "- Yes.\n- Go."),
    ]


def test_fast_speech_borrows_time_from_the_pauses_around_it():
    text = "This is said far too quickly for anyone to read it in that time."
    cues = make_cues([said(text, 2 + 2.6 * n, 4.5 + 2.6 * n) for n in range(3)])
    assert not list(style_faults(cues, read_style(None, "en")))
    assert all(abs(cue.start - 2 - 2.6 * n) <= 1 for n, cue in enumerate(cues))


def test_cues_that_cannot_meet_the_style_are_listed():
    text = "This is said far too quickly for anyone to read it in that time."
    cues = make_cues([said(text, n, n + 1) for n in range(4)])
    assert (2, "too fast to read") in style_faults(cues, read_style(None, "en"))


def test_a_style_file_changes_a_preset(tmp_path):
    (path := tmp_path / "house.toml").write_text('preset = "bbc"\nline_length = 20\n')
    sentence = said("I *never* said that she took it, you know.", 1.01, 4.33, language="en")
    cues = make_cues([sentence], style=read_style(path, "en"))
    assert all(len(row) <= 20 for cue in rows(cues) for row in cue) and "<i>" not in to_srt(cues)
    assert all(round(time * 1000) % 40 == 0 for cue in cues for time in (cue.start, cue.end))
    for typed, cause in [("lines = 1.5", "whole number"), ("speed = 3", "'speed'"), ("a:", "TOML")]:
        path.write_text(typed)
        with pytest.raises(InputError, match=cause):
            read_style(path, "en")


def test_hebrew_rows_are_embedded_right_to_left():
    assert (
        make_cues([said("iPhone זה טלפון.", 0, 2, language="he")])[0].text
        == "\u202biPhone זה טלפון.\u202c"
    )


def test_text_with_no_times_is_paced_for_reading_and_a_declined_sentence_has_no_cue():
    cues = make_cues([said("a", target="x" * 40), said("b", target=""), said("c", target="Yes.")])
    assert [(round(cue.start, 1), round(cue.end, 1)) for cue in cues] == [(0, 2), (2.1, 2.9)]


WORD = st.text("ab,é水", min_size=1, max_size=12) | st.just("x" * 50)
TURN = st.tuples(
    st.floats(0, 2), st.floats(0.5, 30), *[st.lists(WORD, min_size=1, max_size=40)] * 2
)


@given(st.lists(TURN, max_size=3), st.sampled_from(["source", "target", "both"]))
def test_cues_keep_to_broadcast_limits_and_lose_nothing(turns, side):
    sentences, clock = [], 0.0
    for pause, length, source, target in turns:
        start, clock = clock + pause, clock + pause + length
        sentences.append(said(" ".join(source), start, clock, " ".join(target)))
    cues = make_cues(sentences, side)
    assert all(0 < cue.end - cue.start <= 7.001 and cue.text.count("\n") < 2 for cue in cues)
    assert all(a.end + 0.083 <= b.start for a, b in pairwise(cues))
    shown = [row for cue in rows(cues) for row in cue]
    assert all(width(row) <= 42 for row in shown)
    if side != "both":
        wanted = "".join(plain_text(getattr(sentence, side)) for sentence in sentences)
        assert "".join(shown).replace(" ", "") == wanted.replace(" ", "")


@given(st.lists(st.tuples(WORD, st.floats(0, 3), st.floats(0.05, 1)), min_size=1, max_size=60))
def test_a_cue_starts_within_the_shift_of_its_first_word(spoken):
    words, clock = [], 0.0
    for text, pause, length in spoken:
        words.append(Word(text[:20], clock + pause, clock := clock + pause + length))
    left = iter(words)
    for cue in make_cues([Sentence(make_line(words, "en"))]):
        own = [next(left) for _ in cue.text.split()]
        assert cue.text.split() == [word.text for word in own]
        assert abs(cue.start - own[0].start) <= 1.002


@pytest.mark.parametrize("write", [to_srt, to_vtt])
@pytest.mark.parametrize(
    "text",
    [
        "Use <b> or <i>x</i> &amp; {\\an8} \\N.",
        "00:00:01,000 --> 00:00:02,000",
        "12",
        "2019 -> 2020",
        "sh**t",
        "a*b*c",
        "1:02 -> 1:05",
        "1:02 → 1:05",
        "0:00:01,5 - 0:00:02,5",
        "3 < 5 & f***",
    ],
)
def test_text_stays_text(read, write, text):
    source = replace(plain_line(text, "en"), start=1, end=3)
    written = write(make_cues([Sentence(source), said("Next.", 9, 10)]))
    assert written.count("-->") == 2 and "<b>" not in written and "<i>" not in written
    assert read(written) == [(1, 3, source.text), (9, 10, "Next.")]


def test_an_untidy_srt_is_read_as_meant(read):
    text = (
        "1\n00:00:01,000 --> 00:00:03.5\n<font color='red'>It costs\n<b>3.5</b> euros.</font>\n\n"
        "00:00:04,000 --> 00:00:05,000  X1:40\n{\\an8}I <i>never</i> said so.\n\n\n"
        "3\n00:00:06,000 --> 00:00:07,000\n\n"
        "4\n0:00:08,000-->0:00:09,000\n<i>Meanwhile, at home.</i>\n"
        "5\n00:00:12,000 --> 00:00:13,000\n42\n"
    )
    assert read(text, encoding="utf-8-sig", newline="\r\n") == [
        (1, 3.5, "It costs 3.5 euros."),
        (4, 5, "I *never* said so."),
        (8, 9, "Meanwhile, at home."),
        (12, 13, "42"),
    ]


def test_webvtt_notes_names_and_voices_are_not_spoken(tmp_path):
    (path := tmp_path / "a.vtt").write_text(
        "WEBVTT - a talk\n\nNOTE by Ana\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
        "<v Ana>Salt &amp; <c.loud>pepper</c><00:01.500>\n\nNOTE check\nthis\n\n"
        "00:02.000 --> 00:03.000\n\nempty\n00:03.000 --> 00:04.000\n<v Ben>and oil.</v>\n"
    )
    found = [(s.speaker, s.source.text) for s in read_subtitles(path, "en").sentences]
    assert found == [("Ana", "Salt & pepper"), ("Ben", "and oil.")]


def cues(*texts):
    return "".join(
        f"00:00:0{n},000 --> 00:00:0{n + 1},000\n{text}\n\n" for n, text in enumerate(texts)
    )


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("<i>Far away,</i>\n<i>a bell rang.</i>", "Far away, a bell rang."),
        ("<i>Hello?</i>", "Hello?"),
        ("{y:b}It is <strong>well</strong>\nknown.", "It is well known."),
        ("A piece of-\na piece of it.", "A piece of- a piece of it."),
        ("<i>Never</i>.", "*Never*."),
        ("I {\\b1\\i1}never{\\r} said\\hso\\Nat all.", "I *never* said so at all."),
        ("&lrm;I *never* did.\u202c", "I *never* did."),
        ("It is <i>C:\\</i> or *.", r"It is *C*:\ or \*."),
    ],
)
def test_what_subtitle_editors_write_is_read_as_meant(read, typed, meant):
    assert read(cues(typed)) == [(0, 1, meant)]


def test_cues_that_share_a_sentence_are_joined(read):
    assert read(cues("I met", "Ana today.", "- Did you?")) == [
        (0, 2, "I met Ana today."),
        (2, 3, "Did you?"),
    ]
    assert read(cues("我今天", "见到了她。", "真的？"), "zh")[0] == (0, 2, "我今天见到了她。")
    assert len(read(cues("I was going to--", "What?", "Ask Mr.", "Smith."))) == 3
    assert len(read(cues("Good morning", "Come in", "Sit down"))) == 3


@pytest.mark.parametrize(
    "times",
    [
        "00:00:0x,000 --> 00:00:09,000",
        "00:00:08,000 -->",
        "00:00:09,000 --> 00:00:08,000",
        "8.5 --> 9",
        "0:00:08.f00,0:00:09.000",
        "2",
    ],
)
def test_a_cue_with_bad_times_is_named_and_passed_over(read, times, caplog):
    assert read(cues("One.") + f"{times}\nTwo.\n") == [(0, 1, "One.")]
    assert "a.srt, line 4" in caplog.text


@pytest.mark.parametrize(
    "cue",
    [
        "00:00:59，000 --> 00:01:00，000\nTwo.",
        "00:00:59,000 → 00:01:00,000\nTwo.",
        "00:00:59,000 --&gt; 00:01:00,000\nTwo.",
        "\u200f00:00:59,000 --> 00:01:00,000\nTwo.",
        "2 00:00:59,000 --> 00:01:00,000\nTwo.",
        "00:00:59,000 --> 00:01:00,000 Two.",
        "00:00:58,1000 --> 00:00:60,000\nTwo.",
    ],
)
def test_times_that_a_translator_or_a_careless_program_changed_are_read(read, cue):
    assert read(cues("One.") + cue) == [(0, 1, "One."), (59, 60, "Two.")]


def test_a_tag_at_the_top_does_not_make_a_file_ttml(read):
    assert read("<!-- by Ana -->\n" + cues("One.")) == [(0, 1, "One.")]


@pytest.mark.parametrize(
    "texts",
    [
        ["<u>We</u> are here.", "We <u>are</u> here.", "We are <u>here.</u>"],
        ["We", "We are", "We are here."],
    ],
)
def test_words_that_are_highlighted_or_painted_on_are_read_once(read, texts):
    assert read(cues(*texts)) == [(0, 3, "We are here.")]


def test_a_line_that_is_said_again_is_read_again(read):
    assert len(read(cues("Go.", "Go.", "Go."))) == 3


def test_a_file_without_cues_is_refused_and_an_empty_one_is_empty(read):
    with pytest.raises(InputError, match="no cues"):
        read("Dear Ana,\n")
    assert read("") == read("WEBVTT\n") == []


def test_text_files_keep_their_marks_and_name_a_bad_line(tmp_path):
    (path := tmp_path / "a.txt").write_text(
        "I *never* did.\n\n Yes. \n", "utf-8-sig", newline="\r\n"
    )
    assert to_text(read_sentences(path, "en")) == "I *never* did.\nYes.\n"
    assert to_text([said("Oui.", target="Yes.")], "both") == "Oui.\nYes.\n\n"
    path.write_text("Fine.\n\nNot *fine.\n")
    with pytest.raises(InputError, match=r"a\.txt, line 3: a stress mark"):
        read_sentences(path, "en")


def test_praat_reads_the_textgrid(tmp_path):
    sentence = replace(said('Dis "*été*"', 1, 2), target=line("Say *summer*", 1, 4))
    path = tmp_path / "a.TextGrid"
    path.write_text(document_textgrid(Document(Media("a.wav", 3), sentences=(sentence,))), "utf-8")
    grid = parselmouth.read(str(path))
    tiers = {
        call(grid, "Get tier name", n): n for n in range(1, call(grid, "Get number of tiers") + 1)
    }

    def label(tier, time):
        return call(
            grid,
            "Get label of interval",
            tiers[tier],
            call(grid, "Get interval at time", tiers[tier], time),
        )

    assert [label("source words", time) for time in (0.5, 1.2, 1.7)] == ["", "Dis", '"été"']
    assert (label("target words", 3.5), label("target emphasis", 3.5)) == ("summer", "1.00")


def test_rolling_captions_are_read_once(read):
    text = (
        "WEBVTT\n\n00:01.000 --> 00:02.000\n \nso<00:01.500><c> today</c>\n\n"
        "00:02.000 --> 00:02.010\nso today\n \n\n"
        "00:02.010 --> 00:04.000\nso today\nwe<00:03.000><c> start</c>\n"
    )
    assert read(text) == [(1, 4, "so today we start")]
    converted = cues("so today", "so today", "so today\nwe start", "we start", "we start\nagain")
    assert read(converted) == [(0, 5, "so today we start again")]


@pytest.mark.parametrize(
    "reader", [read_sentences, lambda *given: read_subtitles(*given).sentences]
)
def test_accents_are_composed_and_what_no_document_could_hold_is_refused(tmp_path, reader):
    def last(text):
        (path := tmp_path / "a.txt").write_text(f"00:01.000 --> 00:02.000\n{text}", "utf-8")
        return reader(path, "fr")[-1].source.text

    assert last("De\u0301ja\u0300 vu.") == "Déjà vu."
    if reader is read_sentences:
        with pytest.raises(InputError, match=r"line 2: it holds the control character"):
            last("Oui.\x1a")
    else:  # It ends files from DOS, and must not cost the other cues.
        assert last("Oui.\x1a") == "Oui."
    with pytest.raises(InputError, match=r": it is longer than the limit of 10,000"):
        last("Oui. " * 2001)
