from browser import fits_the_screen, opened
from recordings import tone

from vivavoce.audio.encode import write_audio
from vivavoce.formats.corpus import Interval, Row
from vivavoce.packs.lexicon.dictionary_page import write_dictionary
from vivavoce.packs.lexicon.storage import Entry
from vivavoce.protocols import RATE

MARKUP = "</script><b>$script</b>"


def test_a_word_is_found_by_its_meaning_and_played_and_markup_stays_text(tmp_path):
    write_audio(tmp_path / "a.wav", [tone(2, 200, RATE)], RATE)
    entries = [Entry(MARKUP, ("w", "a"), 9), Entry("kema", ("k", "e"), 3, {"fr": ("été",)})]
    row = Row(
        id="1",
        audio=tmp_path / "a.wav",
        translations={"fr": MARKUP},
        word_times=(Interval(0, 0.5, "wa"), Interval(0.5, 1.5, "kema")),
        extra={"pronunciations": ["w a", "k e"]},
    )
    write_dictionary(path := tmp_path / "a.html", MARKUP, entries, [row], recordings=True)
    with opened(path.as_uri(), viewport={"width": 360, "height": 800}) as page:
        assert page.locator("h1, h2").all_inner_texts() == [MARKUP, MARKUP, "kema"]
        assert page.locator("b").count() == 0 and fits_the_screen(page)
        page.fill("#query", "ete")
        assert page.locator("h2").all_inner_texts() == ["kema"]
        page.evaluate("() => { AudioBufferSourceNode.prototype.start = (...a) => self.played = a }")
        page.get_by_label("Play the word").click()
        assert page.wait_for_selector(".playing")
        played = page.evaluate("played")
        assert [round(time, 2) for time in played] == [0, 0.47, 1.06]


def test_search_finds_examples_pronunciations_and_letters_that_keyboards_lack(tmp_path):
    entries = [
        Entry("mwana", ("m", "w", "a", "n", "a"), 9, {"fr": ("sœur",)}),
        Entry("wa", ("w", "a"), 5, notes={"class": "pronoun"}),
        Entry("disu", ("d", "i", "s", "u"), 1, {"fr": ("Œil",)}),
    ]
    row = Row(id="1", translations={"fr": "L’enfant dort."}, extra={"pronunciations": ["w a"]})
    write_dictionary(path := tmp_path / "a.html", "a", entries, [row], recordings=False)
    expected = {"oeil": ["disu"], "œil": ["disu"], "/w a/": ["wa", "mwana"], "[disu]": ["disu"]}
    expected |= {"dort": ["wa"], "l'enfant": ["wa"], "pronoun": ["wa"], "/oe/": []}
    with opened(path.as_uri()) as page:
        for query, spellings in expected.items():
            page.fill("#query", "")
            page.keyboard.type(query)
            assert page.locator("h2").all_inner_texts() == spellings, query
