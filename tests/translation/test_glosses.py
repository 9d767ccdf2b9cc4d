import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vivavoce.models.store import Store
from vivavoce.text.marks import plain_line
from vivavoce.translation.embeddings import Embedder
from vivavoce.translation.glosses import WORDS, GlossFinder


@pytest.fixture(scope="module")
def lacking():
    embedder = Embedder.load(Store())
    finder = GlossFinder(lambda: embedder)
    return lambda text, tag, english: list(finder.lacking(plain_line(text, tag), english))


@pytest.mark.parametrize(
    ("text", "tag", "english", "wrong", "right"),
    [
        ("A vláda to tají.", "cs", "And the {} hides it.", "ruler", "government"),
        ("Prolongez la conférence.", "fr", "Prolong the {}.", "cheese", "conference"),
        ("Die Musik ist laut.", "de", "The {} is loud.", "street", "music"),
        ("警察来了。", "zh", "The {} came.", "teacher", "police"),
    ],
)
def test_only_a_word_that_is_left_out_gets_a_gloss(lacking, text, tag, english, wrong, right):
    assert right in lacking(text, tag, english.format(wrong))
    assert right not in lacking(text, tag, english.format(right))


def test_a_language_that_the_encoder_does_not_know_has_none(lacking):
    assert lacking("Polisi wamefika hotelini.", "sw", "They came.") == []


@settings(max_examples=20)
@given(st.text("vláda İ\u0301\u200b'.,不1", max_size=12), st.text("a İ'.1", max_size=6))
def test_any_texts_give_listed_words(lacking, text, english):
    assert set(lacking(text, "cs", english)) <= set(WORDS.read_text().split())
