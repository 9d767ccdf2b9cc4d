import pytest

from vivavoce.errors import OptionError
from vivavoce.text.languages import language, languages, normalize
from vivavoce.text.marks import plain_line
from vivavoce.text.same_language import in_script
from vivavoce.text.script import to_script


@pytest.mark.parametrize(
    ("typed", "tag"),
    [
        ("French", "fr"),
        (" FR ", "fr"),
        ("ger", "de"),
        ("pt_br", "pt-BR"),
        ("zh-hant", "zh-Hant"),
        ("zh-TW", "zh-TW"),
        ("Mandarin", "zh"),
        ("nb-NO", "no-NO"),
        ("tl-PH", "tl-PH"),
        ("jw", "jv"),
        ("mdw", "mdw"),
    ],
)
def test_what_people_type_becomes_a_standard_tag(typed, tag):
    assert normalize(typed) == tag


@pytest.mark.parametrize("typed", ["", "xx", "Frensh", "auto", "en/../x", "und", "x-foo"])
def test_nonsense_is_refused(typed):
    with pytest.raises(OptionError, match="not a language"):
        normalize(typed)


def test_facts_follow_the_language_whatever_the_region():
    assert not language("zh-TW").spaced
    assert language("ar-EG").rtl
    assert (language("de").alpha3, language("de").alpha3_b) == ("deu", "ger")
    assert (language("jv").whisper, language("mdw").whisper) == ("jw", None)
    assert len(languages()) == 100


def test_chinese_comes_out_in_one_script():
    assert to_script("我們的头发", "zh") == "我们的头发"
    assert to_script("我們的头发", "zh-TW") == to_script("我们的頭髮", "zh-Hant") == "我們的頭髮"
    assert to_script("東京", "ja") == "東京"


@pytest.mark.parametrize(
    ("text", "tag", "written"),
    [
        ("我唔係講笑，其實係有幾個", "yue", "我唔係講笑，其實係有幾個"),
        ("我唔係讲笑", "yue", "我唔係講笑"),
        ("這里的麵很好吃", "zh-TW", "這裡的麵很好吃"),
        ("這個問題以后再說", "zh-TW", "這個問題以後再說"),
        ("以后我们买面包", "zh-TW", "以後我們買麵包"),
        ("面包", "zh-Hant", "麵包"),
    ],
)
def test_what_is_traditional_already_stays_as_it_was_written(text, tag, written):
    assert to_script(text, tag) == to_script(written, tag) == written
    assert in_script(plain_line(text, "zh"), tag).text == written
