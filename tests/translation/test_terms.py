from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.document import Flag, Sentence
from vivavoce.formats.glossary import Form, Glossary
from vivavoce.models.store import Store
from vivavoce.protocols import Translation, Utterance
from vivavoce.text.marks import make_line, parse_line, plain_line, plain_text
from vivavoce.translation.glossary.placing import substituted
from vivavoce.translation.glossary.terms import TermKeeper, Terms
from vivavoce.translation.links import WordLinker
from vivavoce.translation.routing import Router

TERMS = Terms(
    Glossary(
        [
            {"en": Form("pound key"), "fr": Form("touche dièse"), "zh": Form("井号键")},
            {"en": Form("password"), "fr": Form("code")},
            {"en": Form("key"), "fr": Form("clef")},
            {"en": Form("hospital"), "fr": Form("dispensaire", ("CHU",))},
            {"en": Form("inbox"), "es": Form("buzón")},
            {"en": Form("plan", spoken="plann"), "fr": Form("forfait")},
            {"en": Form("box", spoken="bocks"), "fr": Form("coffret")},
            {"en": Form("bill"), "fr": Form("note")},
            {"en": Form("Mark", spoken="Mahk"), "fr": Form("Mark")},
            {"en": Form("IT"), "fr": Form("DSI")},
            {"en": Form("Vivavoce", ("viva voce", "Viva Vochi"), "veeva vohchay")},
            {"en": Form("New York", spoken="Nuyawk")},
        ]
    )
)
linker = cache(lambda: WordLinker.load(Store()))


def enforced(source, translation, language="en", to="fr", **more):
    return TERMS.enforced(
        plain_line(source, language), Translation(translation, **more), to, linker
    )


@pytest.mark.parametrize(
    ("source", "given_text", "wanted", "languages"),
    [
        (
            "Press the pound key.",
            "Appuyez sur la touche livre.",
            "Appuyez sur la touche dièse.",
            "en fr",
        ),
        ("Press the pound key.", "请按英镑键。", "请按井号键。", "en zh"),
        ("Press the pound key.", "请按井号键。", "請按井號鍵。", "en zh-Hant"),
        ("Where is the hospital?", "Où est l’hôpital ?", "Où est le dispensaire ?", "en fr"),
        ("The hospital is open.", "Le CHU est ouvert.", "Le dispensaire est ouvert.", "en fr"),
        ("Necesito un buzón nuevo.", "I need a new mailbox.", "I need a new inbox.", "es en"),
        ("Tiene un buzón.", "You have a mailbox.", "You have an inbox.", "es en"),
        ("Bill paid the bill.", "Bill a payé la facture.", "Bill a payé la note.", "en fr"),
        ("Buzón lleno.", "Mailbox full.", "Inbox full.", "es en"),
        (
            "A key and a pound key",
            "Une clé et une touche livre",
            "Une clef et une touche dièse",
            "en fr",
        ),
    ],
)
def test_a_term_takes_the_place_of_the_words_that_rendered_it(
    source, given_text, wanted, languages
):
    assert enforced(source, given_text, *languages.split()) == Translation(wanted)


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("The monkey has a keyboard.", "Le singe a un clavier."),
        ("Take it.", "Prends-le."),
        ("Bill is here.", "Bill est là."),
        ("It left a mark.", "Cela a laissé une trace."),
        ("Pay a pound. Keyboards are cheap.", "Payez une livre. Les claviers sont bon marché."),
        ("Two planes.", "Deux avions."),
        ("Two keys.", "Deux clefs."),
    ],
)
def test_no_term_is_planted(source, translation):
    assert enforced(source, translation) == Translation(translation)


def test_a_term_put_in_place_of_a_plural_is_flagged():
    assert enforced("Two boxes.", "Deux boîtes.") == Translation(
        "Deux coffret.", flags=(Flag.GLOSSARY,)
    )


def test_a_respelling_keeps_a_plural_and_takes_no_other_word():
    words = TERMS.pronounced(plain_line("plans planes boxes", "en")).words
    assert [word.spoken for word in words] == ["planns", None, "bockses"]


@pytest.mark.parametrize(
    ("before", "term", "language"),
    [("an ", "hour", "en"), ("a ", "unit", "en"), ("an ", "MRI", "en"), ("l'", "hôpital", "fr")],
)
def test_an_article_is_left_alone_where_spelling_hides_the_sound(before, term, language):
    span = len(before), len(before) + 1
    assert substituted(f"{before}x", span, term, language) == before + term


def test_an_alternative_that_has_the_term_is_preferred():
    answer = enforced("My key.", "Ma clé.", alternatives=("La clé.", "Ma clef.", "La clef."))
    assert (answer.text, answer.alternatives) == ("Ma clef.", ("La clef.",))


def test_a_term_with_no_place_is_flagged():
    answer = enforced("Go now, hospital", "Allez maintenant", links=((0, 0), (1, 1)))
    assert (answer.text, answer.flags) == ("Allez maintenant", (Flag.GLOSSARY,))


def test_a_real_translator_is_held_to_the_glossary():
    keeper = TermKeeper(Router(Store(), named="t5-small"), TERMS, linker)
    line = plain_line("Please enter your password followed by the pound key.", "en")
    [answer] = keeper.translate([Utterance(Sentence(line))], "fr")
    assert answer.text.endswith("votre code suivi de la touche dièse.")


def test_a_corrected_variant_keeps_its_time_and_stress():
    words = parse_line('Try "Viva *Vochi*", now.', "en").words
    timed = [replace(word, start=float(n), end=n + 0.5) for n, word in enumerate(words)]
    line = TERMS.corrected(make_line(timed, "en"))
    assert line.text == 'Try "*Vivavoce*", now.'
    assert [(word.start, word.end) for word in line.words] == [(0, 0.5), (1, 2.5), (3, 3.5)]


def test_a_pronunciation_changes_no_writing():
    line = plain_line("Vivavoce's home is New York.", "en")
    spoken = TERMS.pronounced(line)
    assert [word.spoken for word in spoken.words] == ["veeva vohchay's", None, None, "Nuyawk.", " "]
    assert (spoken.text, plain_text(spoken)) == (line.text, line.text)


@given(st.lists(st.sampled_from(["viva", "voce", "Viva-Voce,", "(viva", "voce)", "车", "—", "a"])))
def test_correcting_twice_changes_nothing_more(words):
    once = TERMS.corrected(plain_line(" ".join(words), "en"))
    assert TERMS.corrected(once) == once
    assert "viva voce" not in once.text.lower()
