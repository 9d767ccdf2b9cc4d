import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.text.sentences import sentences


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", 'He said "Stop."|Then he left.'),
        ("en", "No. Ask Tom.|Yes.|So do I.|I can't.|It is Bob's.|Really?|5 were left."),
        ("en", "Dr. Smith and Mrs. J. Doe left the U.S. Army in Jan. 2020, at No. 5."),
        ("en", "I have 25.|You have 3.|- Good.|– Thanks."),
        ("de", "Am 15. März kam Prof. Weber.|„Halt!“ rief er."),
        ("fr", "Il a dit : « Stop. »|Puis il est parti."),
        ("hi", "वह आया।|वह गया।"),
        ("zh", "他说：“停！”|然后走了。"),
        ("ja", "「止まれ！」と言った。|帰った。"),
    ],
)
def test_a_line_is_cut_only_where_a_sentence_ends(language, text):
    glue = "" if language in ("zh", "ja") else " "
    assert sentences(text.replace("|", glue), language) == text.split("|")


@given(st.text('aB5 -.!?"»。”'))
def test_cutting_loses_nothing_but_spaces(text):
    assert "".join(sentences(text, "de")).replace(" ", "") == text.replace(" ", "")
