import base64
from dataclasses import replace

import numpy as np
import pytest
from browser import fits_the_screen, opened

from vivavoce.document import Document, Media, Sentence
from vivavoce.formats.report import Trace, write_report
from vivavoce.protocols import RATE
from vivavoce.text.marks import make_line, parse_line

MARKUP = "</script><b>$script</b>"
TEXTS = [
    ("fr", "C'était un *petit* chien."),
    ("ar", "كان كلبا *صغيرا* جدا"),
    ("zh", "那是一只*小*狗。"),
    ("fr", f"{MARKUP} a b c"),
]


def tone(seconds, hz=200, level=0.1):
    return (level * np.sin(2 * np.pi * hz * np.arange(seconds * RATE) / RATE)).astype(np.float32)


def line(language, text, start):
    words = parse_line(text, language).words
    timed = [replace(w, start=0.4 * i, end=0.4 * i + 0.4) for i, w in enumerate(words)]
    return make_line(timed, language).shifted(start)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    sentences = [
        Sentence(
            line(*TEXTS[index % 4], 2.5 * index),
            line("en", "It was a *small* dog.", 2.5 * index),
            links=((0, 0), (0, 1), (1, 2), (2, 3), (3, 4)),
            id=index + 1,
            speaker=MARKUP if index == 3 else "A",
        )
        for index in range(200)
    ]
    document = Document(Media("/home/ada/<i>talk.wav", 500), sentences=tuple(sentences))
    path = tmp_path_factory.mktemp("report") / "talk.html"
    write_report(path, document, [tone(10)], [tone(10, 300)])
    assert "/home/ada" not in path.read_text(encoding="utf-8")
    with opened(path.as_uri(), viewport={"width": 360, "height": 1400}) as page:
        page.wait_for_selector(".sentence:nth-child(4) svg")
        yield page


def test_a_trace_holds_level_and_pitch():
    trace = Trace()
    assert sum(map(len, trace.following([tone(7)]))) == 7 * RATE
    level, pitch = (base64.b64decode(trace.to_dict()[name]) for name in ("level", "pitch"))
    assert len(level) == len(pitch) == 700
    assert (np.median(list(level)), np.median(list(pitch))) == (255 - 2 * 20, 4 * 24)


def test_a_sentence_shows_its_stress_pitch_and_links(page):
    first = page.locator(".sentence").first
    assert first.locator("mark").all_inner_texts() == ["petit", "small"]
    counts = [first.locator(f"svg {part}").count() for part in (".stress", ".link", ".wave")]
    assert counts == [2, 5, 2]
    assert first.locator(".pitch").first.get_attribute("d").count("L") > 100
    assert fits_the_screen(page)


def test_only_the_sentences_in_view_are_drawn(page):
    assert page.locator(".sentence").count() == 200
    assert page.locator("svg").count() < 10


def test_a_word_is_reached_by_keyboard_and_played_alone(page):
    page.locator(".words button").first.focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.locator(":focus").inner_text() == "small"
    player = page.locator("#target").element_handle()
    while not player.evaluate("audio => audio.paused && audio.played.length"):
        page.wait_for_timeout(50)
    start, end = player.evaluate("audio => [audio.played.start(0), audio.played.end(0)]")
    assert start == pytest.approx(1.2, abs=0.02)
    assert 1.55 < end < 5


def test_each_script_keeps_its_direction_and_spacing(page):
    words = page.locator(".sentence:nth-child(2) .words.source button").all()
    lefts = [word.bounding_box()["x"] for word in words]
    assert lefts == sorted(lefts, reverse=True)
    assert page.locator("p[lang=zh]").first.inner_text() == "那是一只小狗。"


def test_markup_stays_text(page):
    assert page.title() == "<i>talk.wav"
    assert page.locator(".sentence:nth-child(4) .speaker").inner_text() == MARKUP
    assert page.locator("b, i").count() == 0
