"""A person's subtitles keep their cues, whatever language the words are in."""

import logging
import re
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import av
import pytest
from readers import SAMPLES

from vivavoce.errors import InputError
from vivavoce.formats.subtitles import SubtitleTrack, read_subtitles
from vivavoce.options import Options
from vivavoce.text.marks import parse_line

FILM = """\
1
00:00:01,000 --> 00:00:03,000
MARIA: (sighs) I <i>never</i> said

2
00:00:01,500 --> 00:00:03,000
{\\an8}NO ENTRY

3
00:00:03,020 --> 00:00:05,000
<font color="yellow">that she took it.</font>

4
00:00:05,100 --> 00:00:07,000
- Who is it?
<i>- It is me, Ana.</i>

5
00:00:08,000 --> 00:00:09,000
♪ ♪

6
00:00:09,500 --> 00:00:12,000
[thunder]
♪ Let it rain ♪

"""
FRENCH = {
    "sighs": "soupire",
    "I *never* said that she took it.": "Je n'ai *jamais* dit qu'elle l'avait pris.",
    "NO ENTRY": "ENTRÉE INTERDITE",
    "Who is it?": "Qui est là ?",
    "It is me, Ana.": "C'est moi, Ana.",
    "thunder": "tonnerre",
    "Let it rain": "Qu'il pleuve",
    "I *never* said that it was a café.": "Je n'ai *jamais* dit que c'était un café.",
    "Rain is on its way.": "La pluie arrive.",
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.srt", language="en"):
        (tmp_path / name).write_text(text, "utf-8")
        return read_subtitles(tmp_path / name, language)

    return read


def written(document, format, words=None, language="fr"):
    def target(source):
        return parse_line(words[source.text], language) if words else source

    sentences = tuple(replace(s, target=target(s.source)) for s in document.sentences)
    return SubtitleTrack.of(replace(document, sentences=sentences), Options()).text(format)


def test_only_speech_is_spoken_and_a_label_names_its_speaker(read):
    sentences = read(FILM).sentences
    assert [(s.speaker, s.source.text) for s in sentences if not s.silent] == [
        ("MARIA", "I *never* said that she took it."),
        ("A", "Who is it?"),
        ("A", "It is me, Ana."),
    ]
    silent = [s.source.text for s in sentences if s.silent]
    assert silent == ["sighs", "NO ENTRY", "thunder", "Let it rain"]


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("He (my old teacher) came at 10:30.", "He (my old teacher) came at 10:30."),
        ("Listen: it is -5 outside.", "Listen: it is -5 outside."),
        ("I just (laughs) cannot.", "I just cannot."),
        (">> DR. LEE (on phone):\nHello.", "Hello."),
        ("[door opens,\nthen closes] Hello.", "Hello."),
        ("（笑）你好。", "你好。"),
        ("# Row your boat #", ""),
        ("#Row your boat#", ""),
        ("¶ Row your boat ¶", ""),
        ("🎵 Row your boat 🎵", ""),
        ("♪ Row your boat\n♪ Down the stream", ""),
        ("♪ Row your boat\n\n00:00:02,000 --> 00:00:03,000\ndown the stream ♪", ""),
        ("* Telefon klingelt *", ""),
        ("See ¶ 12, and press #", "See ¶ 12, and press #"),
        ("Here comes the sun\n(Oh)", "Here comes the sun"),
        ("Set a[0] to one.", "Set a[0] to one."),
        ("McCOY: He is gone.", "He is gone."),
        ("MAN ON THE RADIO:Good evening.", "Good evening."),
        ("ANA & BEN: Surprise!", "Surprise!"),
        (">> ANA: and so on.", "and so on."),
        ("WARNING: do not open it.", "WARNING: do not open it."),
        ("THE POINT IS: NOBODY CAME.", "THE POINT IS: NOBODY CAME."),
        ("Remember: be kind.\nRemember: eat.", "Remember: be kind. Remember: eat."),
        ("-20 euros?\n-Yes.", "20 euros? Yes."),
        ("-20 is cold.", "-20 is cold."),
    ],
)
def test_what_is_speech(read, text, spoken):
    sentences = read(f"00:00:01,000 --> 00:00:02,000\n{text}").sentences
    assert " ".join(s.source.text for s in sentences if not s.silent) == spoken


def test_speech_is_no_sign_for_standing_at_the_top(read):
    rows = ["{\\an8}I never said", "{\\an8}that she took it."]
    text = "".join(f"00:00:01,000 --> 00:00:02,000\n{row}\n\n" for row in rows)
    text += "".join(f"00:00:0{n},000 --> 00:00:0{n},900\nNo.\n\n" for n in (3, 4, 5))
    first = read(text).sentences[0]
    assert first.source.text == "I never said that she took it." and not first.silent


def test_subtitles_in_their_own_language_come_back_unchanged(read):
    assert written(read(FILM), "srt") == FILM


def test_a_translation_keeps_times_rows_italics_positions_and_labels(read):
    text = written(read(FILM), "srt", FRENCH)
    assert re.findall(".*-->.*", text) == re.findall(".*-->.*", FILM)
    assert [block.split("\n", 2)[2] for block in text.strip().split("\n\n")] == [
        "MARIA: (soupire) Je n'ai <i>jamais</i> dit",
        "{\\an8}ENTRÉE INTERDITE",
        "<font color=\"yellow\">qu'elle l'avait pris.</font>",
        "- Qui est là ?\n<i>- C'est moi, Ana.</i>",
        "♪ ♪",
        "[tonnerre]\n♪ Qu'il pleuve ♪",
    ]


def test_a_translation_into_hebrew_runs_from_the_right(read):
    document = read("00:00:01,000 --> 00:00:02,000\n- Yes.")
    assert "\u202b- כן.\u202c" in written(document, "srt", {"Yes.": "כן."}, "he")


@pytest.mark.parametrize("source", ["ass", "ttml"])
@pytest.mark.parametrize("target", ["srt", "vtt", "ass", "ttml"])
def test_any_format_becomes_any_other(read, source, target):
    text = written(read_subtitles(SAMPLES / f"subtitles.{source}", "en"), target, FRENCH)
    back = read(text, f"b.{target}", "fr")
    assert [(s.source.text, s.silent) for s in back.sentences] == [
        ("Je n'ai *jamais* dit que c'était un café.", False),
        ("ENTRÉE INTERDITE", True),
        ("La pluie arrive.", False),
    ]
    cues = [(c.start, c.end, c.position, c.text.count("\n")) for c in back.layout.cues]
    assert cues == [(1, 3, 2, 1), (1.5, 3, 8, 0), (4, 6, 2, 0)]
    assert any(span.italic for span in back.layout.cues[2].spans)


def test_styles_stay_in_their_own_format():
    ass = written(read_subtitles(SAMPLES / "subtitles.ass", "en"), "ass", FRENCH)
    assert "Style: Main,Arial,44,&H0000FFFF" in ass and ",Main,Ana,0,0,0,,Je n'ai {\\i1}" in ass
    ttml = written(read_subtitles(SAMPLES / "subtitles.ttml", "en"), "ttml", FRENCH)
    cues = ElementTree.fromstring(ttml).findall(".//{*}p")
    assert [(p.get("region"), p.get("style")) for p in cues[1:]] == [
        ("high", None),
        ("low", "slant"),
    ]


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("subtitles.ass", "0:00:04.00", "soon"), ("subtitles.ttml", "00:00:04:00", "soon")],
)
def test_one_bad_cue_is_named_and_passed_over(read, caplog, name, good, bad):
    document = read((SAMPLES / name).read_text("utf-8").replace(good, bad), name)
    assert len(document.sentences) == 2 and re.search("line 15|cue 3", caplog.text)


def test_reading_ass_leaves_logging_as_it_was(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    written(read_subtitles(SAMPLES / "subtitles.ass", "en"), "ass")
    assert not logging.root.handlers


def test_a_video_gives_its_own_text_track(tmp_path):
    text = "1\n00:00:01,000 --> 00:00:03,000\nJe n'ai <i>jamais</i>\ndit ça.\n\n"
    path = tmp_path / "a.mkv"
    with av.open(BytesIO(text.encode()), "r", "srt") as cues, av.open(str(path), "w") as video:
        track = video.add_stream_from_template(cues.streams[0])
        track.metadata["language"] = "fre"
        packet = next(cues.demux())
        packet.stream = track
        video.mux(packet)
    (sentence,) = read_subtitles(path, "fr").sentences
    assert sentence.source.text == "Je n'ai *jamais* dit ça."
    with pytest.raises(InputError, match="no subtitle track with text in de, only in fre"):
        read_subtitles(path, "de")
