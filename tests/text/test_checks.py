import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.document import Flag
from vivavoce.protocols import Translation
from vivavoce.text.marks import parse_line, plain_line
from vivavoce.text.meaning.checks import best_index, checks, faults
from vivavoce.text.meaning.negation import negations
from vivavoce.text.wordlists import wordlists


def flags(source, target):
    (a, said), (b, written) = (side.split(": ", 1) for side in (source, target))
    return checks(plain_line(said, a), plain_line(written, b))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("en: It costs 1,250.50 dollars.", "de: Es kostet 1.250,50 Dollar."),
        ("en: About 3.5 million people live there.", "zh: 那里住着大约350万人。"),
        ("en: It has 120 million users.", "ja: 利用者は1億2000万人です。"),
        ("fr: Il y a quatre-vingt-dix-sept places.", "en: There are 97 seats."),
        ("en: We meet at 3:30 pm.", "fr: On se voit à 15 h 30."),
        ("en: It opens on September 26.", "zh: 它于9月26日开业。"),
        ("en: Dial five eight one.", "es: Marque el 581."),
        ("en: Take two pills a day.", "zh: 每天吃两片药。"),
        ("en: It is 200 miles away.", "fr: C'est à 320 km."),
        ("en: Hundreds were hurt.", "es: Hubo centenares de heridos."),
        ("ar: لدي ٢٥ كتابا", "en: I have 25 books."),
        ("pl: Mam pięć kotów.", "en: I have 5 cats."),
        ("en: I have 5 cats.", "pl: Mam pięć kotów."),
        ("en: I don't see anything.", "es: No veo nada."),
        ("en: She was unable to come.", "fr: Elle n’a pas pu venir."),
        ("en: Are you a doctor?", "zh: 你是不是医生？"),
        ("en: It is unclear why.", "es: No está claro por qué."),
        ("en: It is not dangerous.", "ja: 危険では無い。"),
        ("en: I must go.", "ja: 行かなければなりません。"),
        ("ru: Я никогда там не был.", "en: I have never been there."),
        ("sw: Sijui.", "en: I do not know."),
        ("en: It is 80 degrees outside.", "de: Draußen sind es 27 Grad."),
        ("en: Expect 3 inches of rain.", "es: Se esperan 7 centímetros de lluvia."),
        ("en: The leaders met.", "fr: Les deux dirigeants se sont vus."),
        ("en: Sleep is essential.", "zh: 睡眠是必不可少的。"),
        ("en: It is neither hot nor cold.", "es: No hace ni frío ni calor."),
        ("en: New York", "fr: New York"),
    ],
)
def test_a_faithful_translation_is_not_flagged(source, target):
    assert flags(source, target) == ()


@pytest.mark.parametrize(
    ("source", "target", "flag"),
    [
        ("en: Take fifteen drops.", "fr: Prenez cinquante gouttes.", Flag.NUMBER),
        ("en: Take 1.5 grams.", "de: Nehmen Sie 15 Gramm.", Flag.NUMBER),
        ("en: It cost 3 million.", "es: Costó 3 mil millones.", Flag.NUMBER),
        ("en: Dial five eight one.", "fr: Faites le 5 1 8.", Flag.NUMBER),
        ("en: Dial five five five one.", "fr: Faites le 5 5 1.", Flag.NUMBER),
        ("en: Take two pills.", "fr: Prenez des comprimés.", Flag.NUMBER),
        ("zh: 我有三个孩子。", "en: I have four children.", Flag.NUMBER),
        ("zh: 我有三个孩子。", "en: I have children.", Flag.NUMBER),
        ("en: Take one pill.", "es: Tome dos pastillas.", Flag.NUMBER),
        ("ko: 12명이 왔다.", "en: 13 people came.", Flag.NUMBER),
        ("en: It is minus 5 degrees: -5.", "de: Es sind 5 Grad.", Flag.NUMBER),
        ("en: Heat it to 80 degrees Celsius.", "de: Auf 27 Grad erhitzen.", Flag.NUMBER),
        ("en: She is unable to breathe.", "fr: Elle peut respirer.", Flag.NEGATION),
        ("de: Die Ursache ist unbekannt.", "en: The cause is known.", Flag.NEGATION),
        ("en: Do not take it.", "fr: Prenez-le.", Flag.NEGATION),
        ("en: If not, hang up.", "fr: Si oui, raccrochez.", Flag.NEGATION),
        ("de: Ich habe Schmerzen.", "en: I have no pain.", Flag.NEGATION),
        ("ja: アレルギーはありません。", "en: I have allergies.", Flag.NEGATION),
        ("es: Por desgracia, no puede beber.", "en: Unfortunately, you may drink.", Flag.NEGATION),
        ("en: Do not drive, tired or not.", "es: Conduzca, cansado o no.", Flag.NEGATION),
        ("en: He should not come.", "ja: 彼は来るはずです。", Flag.NEGATION),
        ("zh: 我不知道。", "en: I know.", Flag.NEGATION),
        ("hi: मैं नहीं जानता।", "en: I know.", Flag.NEGATION),
        ("en: Where is the station?", "fr: Where is the station?", Flag.UNTRANSLATED),
        (
            "en: The house is very old.",
            "es: Das Haus ist sehr alt und auch groß.",
            Flag.UNTRANSLATED,
        ),
        ("zh: 车站在哪里？", "en: 火车站在哪儿", Flag.UNTRANSLATED),
    ],
)
def test_what_did_not_survive_is_flagged(source, target, flag):
    assert flag in flags(source, target)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("fr: Sinon, appuyez sur la touche.", "en: If not, press the key."),
        ("fr: La plupart, sinon tous.", "en: Most, if not all."),
        ("de: Andernfalls legen Sie auf.", "en: If not, hang up."),
        ("es: Si no, cuelgue.", "en: Otherwise, hang up."),
        ("it: Altrimenti riattacchi.", "es: Si no, cuelgue."),
        ("zh: 否则请挂断。", "en: If not, hang up."),
        ("cs: Jinak zavěste.", "de: Wenn nicht, legen Sie auf."),
    ],
)
def test_otherwise_answers_for_if_not(source, target):
    assert flags(source, target) == flags(target, source) == ()


def test_a_copy_of_the_source_loses_to_any_translation():
    copy = Translation("Líbí se mi korály.", 0.99, (Flag.UNTRANSLATED,))
    poor = Translation("I am not afraid of corals.", 0.05, (Flag.MEANING, Flag.NEGATION))
    assert best_index([copy, poor]) == 1
    assert best_index([Translation("", 0.0, (Flag.UNTRANSLATED,)), copy]) == 1


def test_a_short_wording_is_a_fault_in_a_model_and_a_choice_in_a_person():
    said = "He came home late and then went straight to his bed."
    assert faults(said, "en", "First edit.", "fr") == (Flag.MEANING,)
    assert flags(f"en: {said}", "fr: First edit.") == ()


def test_stress_marks_and_declined_translations_raise_no_flag():
    source = parse_line("Dial 5*8*1, *not* 2.", "en")
    assert checks(source, plain_line("Faites le 581, pas le 2.", "fr")) == ()
    assert checks(source, plain_line("", "fr")) == ()


def test_every_list_of_negations_compiles():
    assert all(negations("abc", code).sure == 0 for code in wordlists("negations"))


@given(
    st.text("0123456789٣.,:' -hm万億twone", max_size=30), st.sampled_from(["en", "fr", "zh", "ja"])
)
def test_a_text_has_its_own_numbers(text, language):
    assert checks(plain_line(text, language), plain_line(text, language)) == ()


def test_few_professional_translations_are_flagged(data):
    with gzip.open(data / "text" / "ntrex.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file][1000::5]
    found = [
        bool(checks(plain_line(row["text"], "en"), plain_line(text, language)))
        for row in rows
        for language, text in row["translations"].items()
    ]
    assert sum(found) / len(found) < 0.07
