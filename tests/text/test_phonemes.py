import pytest

from vivavoce.text.pronunciation import japanese, mandarin
from vivavoce.text.pronunciation.phonemes import pronounce, symbols_of
from vivavoce.text.words import split_words


def by_word(phones):
    count = phones[-1].word + 1
    return [symbols_of([p for p in phones if p.word == index]).strip() for index in range(count)]


def test_phonemes_find_their_words_where_espeak_runs_them_together():
    words = split_words("One of the cats, he said", "en")
    assert by_word(pronounce(words, "en"))[1:] == ["ɒv", "ðə", "kˈats,", "hiː", "sˈɛd."]


def test_no_consonant_comes_between_two_vowels():
    assert "ʲ" not in symbols_of(pronounce(split_words("mio", "it"), "it"))
    assert "ʲ" in symbols_of(pronounce(split_words("нет", "ru"), "ru"))


def test_a_liaison_stays_with_the_word_that_makes_it():
    assert by_word(pronounce(split_words("les amis ?", "fr"), "fr"))[0] == "lez"


@pytest.mark.parametrize(
    "ordinal",
    ["septième", "dix-huitième", "vingtième", "trentième", "Quarantièmes", "centième"],
)
def test_a_french_ordinal_keeps_its_t(ordinal):
    assert "tjˈɛm" in symbols_of(pronounce(split_words(f"le {ordinal} jour", "fr"), "fr"))


@pytest.mark.parametrize(
    ("text", "pinyin"),
    [
        ("你好", "ni2 hao3"),
        ("好，好", "hao3 hao3"),
        ("不是，不好", "bu2 shi4 bu4 hao3"),
        ("一个，一天，第一天", "yi2 ge4 yi4 tian1 di4 yi1 tian1"),
        ("銀行，行走", "yin2 hang2 xing2 zou3"),
        ("慢慢地走", "man4 man4 de5 zou3"),
    ],
)
def test_mandarin_has_its_readings_and_tone_sandhi(text, pinyin):
    assert " ".join(mandarin.pinyin(split_words(text, "zh"))) == pinyin


def test_mandarin_phonemes_carry_tones():
    assert by_word(mandarin.pronounce(split_words("中国。", "zh"))) == ["ꭧʊ→ŋkwo↗."]


def test_japanese_readings_depend_on_context():
    pytest.importorskip("pyopenjtalk", reason="needs the ja extra")
    assert "".join(japanese.kana(split_words("5日は3本", "ja"))) == "イツカワサンボン"
    assert by_word(japanese.pronounce(split_words("東京の新聞", "ja"))) == [
        "toːkʲoː",
        "no",
        "ɕimbɯɴ.",
    ]


def test_katakana_words_in_a_row_keep_their_own_sounds():
    pytest.importorskip("pyopenjtalk", reason="needs the ja extra")
    spoken = ["キュー", "イチ", "ハチ", "キュー", "サン", "イチ"]
    assert japanese.kana(split_words(" ".join(spoken), "en")) == spoken
