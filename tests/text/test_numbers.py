import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from vivavoce.document import Word
from vivavoce.text.marks import parse_line
from vivavoce.text.meaning.numbers import reads_numbers, to_digits
from vivavoce.text.pronunciation.spelling import spell, spell_out


@pytest.mark.parametrize(
    ("language", "spoken", "written"),
    [
        ("en", "a hundred and three people in nineteen eighty-four", "103 people in 1984"),
        ("en", "five five five one", "5 5 5 1"),
        ("fr", "un chien de vingt et un ans", "un chien de 21 ans"),
        ("de", "eine Katze, einundzwanzig Hunde", "eine Katze, 21 Hunde"),
        ("de", "eine Million zwölftausend-zweihundert", "1012200"),
        ("es", "dos millones de personas", "2000000 de personas"),
        ("zh", "二零一四年有三千五百人，增长百分之三点五", "2014年有3500人，增长3.5%"),
        ("ja", "二千百五円と千二百円", "2105円と1200円"),
    ],
)
def test_spoken_numbers_become_digits(language, spoken, written):
    assert to_digits(spoken, language) == written


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "One of them waited a second."),
        ("en", "Hundreds killed, tens of thousands fled, a few hundred stayed"),
        ("fr", "des millions de gens"),
        ("it", "Dove sei stato?"),
        ("zh", "万一有一些十分重要的事，三四个人一起去"),
        ("hu", "huszonegy"),
    ],
)
def test_what_is_no_exact_number_stays(language, text):
    assert to_digits(text, language) == text


def test_lone_numbers_are_converted_on_request():
    assert to_digits("press one", "en", lone=True) == "press 1"
    assert to_digits("五", "zh", lone=True) == "5"
    assert reads_numbers("pt-BR") and not reads_numbers("hu")


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        (
            "en",
            "In 2014 it cost £13.60, Dr. Ng said",
            "In twenty fourteen it cost thirteen pounds sixty, Doctor Ing said",
        ),
        ("en", "$5 million or $0.50", "five million dollars or fifty cents"),
        ("en", "on 2014-03-05 at 3:05", "on March fifth, twenty fourteen at three oh five"),
        ("en", "the 21st of the 1990s", "the twenty-first of the nineteen nineties"),
        ("en", "-5°C, 10-20%", "minus five degrees Celsius, ten to twenty percent"),
        (
            "en",
            "call 007 or 555-1234",
            "call zero zero seven or five five five, one two three four",
        ),
        ("de", "am 5. März um 13:30 Uhr", "am fünften März um dreizehn Uhr dreißig"),
        ("de", "1.000 km für 13,60 €.", "eintausend Kilometer für dreizehn Euro sechzig."),
        ("fr", "M. Roy, le 1er mai, 2 000 000", "monsieur Roy, le premier mai, deux millions"),
        ("es", "21 años y 3,14", "veintiún años y tres coma catorce"),
        ("zh", "2014年，2个人，3.5%", "二〇一四 年， 两 个人， 百分之三点五"),
        ("mdw", "21", "21"),
    ],
)
def test_written_forms_are_spelled_out(language, written, spoken):
    assert spell_out(written, language) == spoken


def test_marked_digits_and_respellings_are_said_as_given():
    assert [word.text for word in spell(parse_line("5*8*1", "en").words, "en")] == [
        "five",
        "eight",
        "one",
    ]
    assert spell([Word("Nguyen", spoken="Win")], "en")[0].text == "Win"


@given(st.integers(3, 999_999), st.sampled_from(["en", "fr", "de", "es"]))
def test_a_spelled_number_reads_back(number, language):
    if not 1100 <= number < 2100:  # Those are read as years.
        assert to_digits(spell_out(str(number), language), language) == str(number)


@given(
    st.text("0123456789 .,:-/%$€hst年\n", max_size=25),
    st.sampled_from(["en", "de", "fr", "es", "zh"]),
)
def test_no_digit_is_left_unspelled(text, language):
    assert not any(character.isdigit() for character in spell_out(text, language))


@given(st.text("零一二两三九十百千万亿点", max_size=24), st.sampled_from(["zh", "ja"]))
@example("十十一", "zh")
def test_any_run_of_han_numerals_keeps_the_words_around_it(numerals, language):
    assert re.fullmatch("甲.*乙", to_digits(f"甲{numerals}乙", language))
