import math

from vivavoce.backends.whisper.language_id import LanguageTracker


def odds(**chances):
    return {code: math.log(chances.get(code, 1e-4)) for code in ("en", "de", "fr")}


def test_one_doubtful_second_does_not_flip_the_language():
    tracker = LanguageTracker()
    assert tracker.decide(odds(de=0.99), 6, {}) == "de"
    assert tracker.decide(odds(en=0.9, de=0.02), 1, {}) == "de"


def test_a_clear_sentence_does():
    tracker = LanguageTracker()
    tracker.decide(odds(de=0.99), 60, {})
    assert tracker.decide(odds(en=0.97, de=0.005), 3, {}) == "en"


def test_a_doubtful_opening_takes_the_language_that_follows():
    assert LanguageTracker().decide(odds(en=0.6, fr=0.1), 0.6, odds(fr=0.99)) == "fr"
