"""A stress on a word that sentences usually weaken, such as a pronoun."""

import pytest

from vivavoce.document import Speaker
from vivavoce.dub.voices import Voices
from vivavoce.models.store import Store
from vivavoce.prosody.transfer import style
from vivavoce.text.marks import parse_line, plain_line
from vivavoce.text.pronunciation.phonemes import pronounce, symbols_of


@pytest.mark.parametrize(
    ("text", "voice", "sounds"),
    [
        ("*I* will pay", "en-us", "ˈaɪ "),
        ("go *to* school", "en-us", " tˈuː "),
        ("*Vous* avez raison", "fr", "vˈuz "),
        ("*Er* hat es", "de", "ˈɛɾ "),
    ],
)
def test_a_stressed_word_takes_its_strong_form(text, voice, sounds):
    def said(text):
        return symbols_of(pronounce(parse_line(text, voice[:2]).words, voice))

    assert sounds in said(text) and sounds not in said(text.replace("*", ""))


def test_a_stressed_pronoun_is_long_enough_for_an_accent_unless_prosody_is_off():
    voice = Voices(Store()).cast("en", Speaker(voice="en_US-ljspeech-medium"))
    marked = parse_line("And so *he* can go.", "en")
    lines = plain_line("And so he can go.", "en"), style(marked, "off"), style(marked)
    plain, off, full = (voice.speak(line).line.words[2] for line in lines)
    assert (off.start, off.end) == (plain.start, plain.end)
    assert full.end - full.start > max(0.15, 1.3 * (plain.end - plain.start))
