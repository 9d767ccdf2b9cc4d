from pathlib import Path

import pytest

from vivavoce import Pipeline
from vivavoce.document import Flag, Sentence
from vivavoce.errors import InputError, UnsupportedError
from vivavoce.formats.phrasebook import read_phrasebook
from vivavoce.models.store import Store
from vivavoce.protocols import Translation, Utterance
from vivavoce.text.marks import plain_line
from vivavoce.translation.phrasebook.translator import PhrasebookTranslator, Phrases
from vivavoce.translation.routing import Router

EXAMPLE = Path(__file__).parents[2] / "examples" / "concert.opus"
PAIRS = {
    "Where does it hurt?": "¿Dónde le duele?",
    "Take 2 tablets every 8 hours.": "Tome 2 pastillas cada 8 horas.",
    "Do not eat before the operation.": "No coma antes de la operación.",
    "Please raise your left arm as high as you can.": "Levante el brazo izquierdo cuanto pueda.",
    "The door of the ward is now locked.": "La puerta de la sala está bloqueada.",
    "Come back to the clinic in January.": "Vuelva a la clínica en enero.",
}
TABBED = "".join(f"{english}\t{spanish}\n" for english, spanish in PAIRS.items())


@pytest.fixture
def phrases(tmp_path):
    def read(text, name="book.tsv"):
        (tmp_path / name).write_bytes(text.encode())
        return Phrases(read_phrasebook(tmp_path / name))

    return read


def answer(phrases, text, language, to, translator=None):
    utterance = Utterance(Sentence(plain_line(text, language)))
    return PhrasebookTranslator(phrases, translator).translate([utterance], to)[0]


@pytest.mark.parametrize("header", ["en\tes\n", "\ufeffEnglish\tSpanish\r\n", ""])
def test_pairs_interpret_both_ways_with_no_model(phrases, header):
    book = phrases(header + TABBED)
    assert all(book.suffices(*pair) for pair in [("en", "es"), ("es", "en"), (None, "en")])
    for english, spanish in PAIRS.items():
        assert answer(book, english, "en", "es").text == spanish
        assert answer(book, spanish, "es", "en").text == english
        assert answer(book, spanish, "es", "es").text == spanish


def test_a_line_may_hold_several_rows(phrases):
    text = "Where does it hurt? Do not eat before the operation."
    wanted = "¿Dónde le duele? No coma antes de la operación."
    assert answer(phrases(TABBED), text, "en", "es").text == wanted


def test_a_mishearing_matches_with_less_confidence(phrases):
    book = phrases(TABBED)
    exact = answer(book, "take two tablets every eight hours", "en", "es")
    misheard = answer(book, "Take two tablet's evry 8 ours.", "en", "es")
    assert exact.text == misheard.text == "Tome 2 pastillas cada 8 horas."
    assert exact.confidence > misheard.confidence > 0.7


@pytest.mark.parametrize(
    "text",
    [
        "Take 3 tablets every 8 hours.",
        "Take one tablet every 8 hours.",
        "Take 8 tablets every 2 hours.",
        "Take tablets every 8 hours.",
        "Do eat before the operation.",
        "Please don't raise your left arm as high as you can.",
        "Please raise your right arm as high as you can.",
        "The door of the ward is now unlocked.",
        "Come back to the clinic in February.",
        "Please raise your left arm as high as you can. Cough.",
        "What a lovely day.",
        "...",
    ],
)
def test_another_meaning_is_declined(phrases, text):
    assert answer(phrases(TABBED), text, "en", "es") == Translation("", 0.0, (Flag.OUT_OF_DOMAIN,))


def test_chinese_matches_in_either_script_but_not_negated(phrases):
    book = phrases("zh,mdw\n我想喝一杯热水。,wa\n车站在哪里？,bo\n", "book.csv")
    assert answer(book, "車站在哪里", "zh", "mdw").text == "bo"
    assert answer(book, "我不想喝一杯热水。", "zh", "mdw").text == ""
    with pytest.raises(UnsupportedError, match="no sentences in English or in French"):
        book.suffices("en", "fr")


def test_a_list_in_the_target_language_limits_a_translator(phrases):
    book = phrases("Où est la gare, s'il vous plaît ?\n\nLe chien est noir, hélas.\n", "book.txt")
    t5 = Router(Store(), named="t5-small")
    assert not book.suffices("en", "fr")
    assert answer(book, "The dog is black.", "en", "fr", t5).text == "Le chien est noir, hélas."
    assert answer(book, "The dog is not black.", "en", "fr", t5).text == ""


def test_a_list_in_the_source_language_has_its_own_line_translated(tmp_path):
    """The example says "déjà", which the approved line does not."""
    book = tmp_path / "book.txt"
    book.write_text("Le concert est dimanche, et nous avons nos billets.\n", encoding="utf-8")
    [sentence] = Pipeline(to="en", phrasebook=book).run(EXAMPLE, speak=False).sentences
    assert "déjà" in sentence.source.text
    assert "tickets" in sentence.target.text
    assert "already" not in sentence.target.text


@pytest.mark.parametrize(("text", "cause"), [("\n \n", "no sentences"), ("a *b\n", "not closed")])
def test_a_faulty_book_is_named(phrases, text, cause):
    with pytest.raises(InputError, match=rf"book\.txt.*{cause}"):
        phrases(text, "book.txt")
