import pytest

from vivavoce.text.marks import plain_line
from vivavoce.text.punctuation import asks, capitalized, closed_like


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        ("Is it *you?*", "en"),
        ('Is it "*you*?!"\n', "en"),
        ("« C'est toi ? »", "fr"),
        ("「是你吗？」", "zh"),
        ("هل هذا أنت؟", "ar"),
        ("Εσύ είσαι;", "el"),
    ],
)
def test_a_question_is_known_by_its_languages_mark(text, tag):
    assert asks(text, tag)
    assert closed_like("Is it you", plain_line(text, tag)) == "Is it you?"


@pytest.mark.parametrize("text", ["", "It is you;", "Why? No.", "Why? I"])
def test_other_endings_do_not_ask(text):
    assert not asks(text, "en")


def test_a_translation_is_closed_only_if_its_source_is():
    assert closed_like("It is you", plain_line("是你。", "zh")) == "It is you."
    assert closed_like("It is you", plain_line("是你，", "zh")) == "It is you"
    assert closed_like("It is you!", plain_line("是你。", "zh")) == "It is you!"


def test_a_sentence_gets_a_capital_unless_its_first_word_has_one():
    texts = ["but not to him.", "“in the hope”", "iPhones sell.", "3 men.", ""]
    wanted = ["But not to him.", "“In the hope”", *texts[2:]]
    assert list(map(capitalized, texts)) == wanted
