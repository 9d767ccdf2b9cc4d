"""Each class of written form, as the words that a voice is given and as they are heard back."""

import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.document import Speaker, Word
from vivavoce.pipeline import Pipeline
from vivavoce.text.marks import plain_line, plain_text
from vivavoce.text.pronunciation.espeak import ipa
from vivavoce.text.pronunciation.phonemes import pronounce, symbols_of
from vivavoce.text.pronunciation.spelling import spell, spell_out
from vivavoce.text.words import split_words

FORMS = """
en | at 8 a.m. or 9:30pm | at eight A-M or nine thirty P-M
en | 9am-5pm, or 10.30 GMT | nine A-M to five P-M, or ten thirty GMT
en | $2.5bn, $300k, $5-10m | two point five billion dollars, three hundred thousand dollars, five to ten million dollars
en | a $2 billion deal for 50p | a two billion dollar deal for fifty pence
en | 12m or 39ft, for 12m people | twelve meters or thirty-nine feet, for twelve million people
en | 6'2", $20/month | six foot two, twenty dollars per month
en | Henry VIII's wife, Elizabeth I, World War II | Henry the eighth's wife, Elizabeth the first, World War two
en | Tell Henry I want an IV, Malcolm X | Tell Henry I want an I-V, Malcolm X
en | 12/25/2024 | December twenty-fifth, twenty twenty-four
en | 25 December, Oct. 2, June 5-7 | the twenty-fifth of December, October second, June fifth to seventh
en-GB | on 05/03 | on March fifth
en | Call 911 for 999 people | Call nine one one for nine hundred ninety-nine people
en | (555) 123-4567 | five five five, one two three, four five six seven
en | 2 1/2 or ¾, 24/7, 500-1000 | two and a half or three quarters, twenty-four seven, five hundred to one thousand
en | No. 1 on Main St. in St. Louis, U.S. | number one on Main Street in Saint Louis, U-S.
en | a 4-4-2 for £11million | a four, four, two for eleven million pounds
en | bob@example.com | bob at example dot com
en | ♪ IT IS MR. SMITH ♪ | It IS Mister Smith
en | we won 31:27, on BA2490 | we won thirty-one to twenty-seven, on BA-twenty-four ninety
en | two MP3s, Boeing 747s | two MP-threes, Boeing seven forty-sevens
en | 2 x 500mg on 20 sq ft | two by five hundred milligrams on twenty square feet
en | 1-800-FLOWERS | one, eight hundred-FLOWERS
fr | un record à 14:30, en 3:35 | un record à quatorze heures trente, en trois minutes trente-cinq
fr | le match est à 20:45, en 2de | le match est à vingt heures quarante-cinq, en seconde
fr | il fait 1m80 | il fait un mètre quatre-vingts
de | 14½–13½ und 31:27 | vierzehneinhalb zu dreizehneinhalb und einunddreißig zu siebenundzwanzig
de | am Tor, Beginn 20:15, in 3:35 | am Tor, Beginn zwanzig Uhr fünfzehn, in drei Minuten fünfunddreißig
es | en el minuto 13:10, a las 13:10 | en el minuto trece diez, a las trece y diez
de | mit dem neuen 17. Bezirk | mit dem neuen siebzehnten Bezirk
es | 226.000 personas | doscientas veintiséis mil personas
es | 150,000 coches y 1,500 km | ciento cincuenta mil coches y uno coma quinientos kilómetros
es | cuesta US$ 20 | cuesta veinte dólares
fr | de 9h-17h, à 18 h 30 ou 1 h | de neuf heures à dix-sept heures, à dix-huit heures trente ou une heure
fr | 2,5 Md€, 21 £, 0,50 € | deux virgule cinq milliards d'euros, vingt-et-une livres, cinquante centimes
fr | Louis XIV, François Ier, le XIXe siècle | Louis quatorze, François premier, le dix-neuvième siècle
fr | Les Vers, les 2 m'ont vu | Les Vers, les deux m'ont vu
fr | le 01/05, 15/20, 3/4 | le premier mai, quinze sur vingt, trois quarts
fr | 01 23 45 67 89 | zéro un, vingt-trois, quarante-cinq, soixante-sept, quatre-vingt-neuf
de | um 1 Uhr, von 9.30 bis 17:00 Uhr | um ein Uhr, von neun Uhr dreißig bis siebzehn Uhr
de | 1 Mio. € nach 1 Stunde, Platz 1 | eine Million Euro nach einer Stunde, Platz eins
de | unter Ludwig XIV. und z. B. im 19. Jh. | unter Ludwig dem vierzehnten und zum Beispiel im neunzehnten Jahrhundert.
de | am 24.12. in der 89. Minute 3:1 | am vierundzwanzigsten Dezember in der neunundachtzigsten Minute drei zu eins
de | nach 3:35 Minuten | nach drei Minuten fünfunddreißig
de | Rufen Sie die 112 an | Rufen Sie die eins eins zwei an
es | a la 1:30 o las 21:00 h | a la una y treinta o las veintiuna horas
es | 100 millones de $, 21 %, 200 personas | cien millones de dólares, veintiuno por ciento, doscientas personas
es | Isabel II, Alfonso XIII, la II Guerra | Isabel segunda, Alfonso trece, la segunda Guerra
es | EE. UU. el 25/12, 3.er piso | Estados Unidos el veinticinco de diciembre, tercer piso
es | llame al 912 345 678 | llame al nueve uno dos, tres cuatro cinco, seis siete ocho
"""  # noqa: E501


@pytest.mark.parametrize("row", FORMS.strip().splitlines())
def test_a_written_form_is_said_as_a_person_reads_it(row):
    language, written, said = row.split(" | ")
    assert spell_out(written, language) == said


def test_the_words_of_a_form_keep_their_own_speech():
    said = [word.text for word in spell(split_words("$5 million at 20 km/h", "en"), "en")]
    assert said == ["five", "million dollars", "at", "twenty", "kilometers per hour"]


@pytest.mark.parametrize("language", ["en", "fr", "de", "es", "ru"])
def test_no_symbol_is_read_by_its_code_point(language):
    everything = map(chr, range(sys.maxunicode // 8))
    signs = [c for c in everything if unicodedata.category(c) in ("Sc", "Sm", "So")]
    left = set(spell([Word(" ".join(signs))], language)[0].text) & set(signs)
    assert left <= set("+=°$€£¥")


PIECES = [
    *"0125 .,:-/%$€'½♪\n",
    " ",
    "000",
    "h",
    "m",
    "km",
    "pm",
    "Mio.",
    "II",
    "May",
    "z. B.",
    "911",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["en", "de", "fr", "es"]))
def test_every_word_stays_in_its_place(text, language):
    words = [*split_words(text, language), Word("end")]
    said = spell(words, language)
    assert len(said) == len(words) and said[-1].text == "end"
    assert not any(c.isdigit() for word in said for c in word.text)


@pytest.mark.parametrize(
    ("voice", "written", "sounds"),
    [
        ("en-us", "The U.S.A. and J. A. Smith", ["ɛseɪ", "dʒeɪ eɪ"]),
        ("en-us", "A man has Q&A sessions", ["ɐ mæn", "eɪ sɛʃ"]),
        ("fr", "6,6 % ou 10,5", ["sis viʁɡyl si puʁ", "dis viʁɡyl"]),
        ("fr", "26 à 28, 31 à 27, 100 ans", ["vɛ̃tsis a", "œ̃ a vɛ̃t", "sɑ̃t ɑ̃"]),
    ],
)
def test_letters_and_numbers_keep_their_last_sound(voice, written, sounds):
    phones = pronounce(spell(split_words(written, voice[:2]), voice[:2]), voice)
    said = symbols_of(phones).replace("ˈ", "")
    assert all(sound in said for sound in sounds), said


def test_am_and_pm_are_two_letters():
    assert ipa(spell_out("8 a.m., 5pm", "en"), "en-us") == "ˈeɪt ˈeɪˈɛm fˈaɪv pˈiːˈɛm"


@pytest.mark.parametrize(
    ("written", "heard"),
    [
        ("We open at 8 a.m. on 12/25/2024.", ["8 a.m.", "December 25"]),
        ("It cost $2.5bn and is 39ft high.", ["2.5 billion", "39 feet"]),
        ("♪ Call 911 for Henry VIII. ♪", ["Call 911 for Henry VIII"]),
    ],
)
def test_whisper_hears_the_form_back(written, heard):
    pipeline = Pipeline(recognizer="base", language="en")
    speech = pipeline.voice("en", Speaker()).speak(plain_line(written, "en"))
    document = pipeline.run((np.pad(speech.samples, speech.rate // 4), speech.rate))
    transcript = " ".join(plain_text(sentence.source) for sentence in document.sentences)
    assert all(part in transcript for part in heard), transcript
    assert "symbol" not in transcript.lower()
