import numpy as np

from vivavoce.packs.lexicon.phone_set import fold, spell, spellings
from vivavoce.packs.lexicon.search import SILENCE, DecodedWord, Search, align, columns

SAID = [
    DecodedWord(tuple("bolan"), (5, 9, 13, 17, 21, 25)),
    DecodedWord(tuple("sem"), (40, 44, 48, 52)),
]


def scores(words=SAID):
    return (np.eye(SILENCE + 1, dtype=np.float32)[columns(words, 60)] - 1) * 8


def test_known_and_new_words_are_found_with_their_times():
    assert Search({tuple("bolan"): 3, tuple("zdrav"): 1}, novelty=0.1)(scores()) == SAID


def test_the_unigram_settles_a_doubtful_sound():
    rival = [SAID[0]._replace(phones=tuple("polan")), SAID[1]]
    doubtful = np.maximum(scores(), scores(rival))
    for common, rare in (("bolan", "polan"), ("polan", "bolan")):
        search = Search({tuple(common): 9, tuple(rare): 1, tuple("sem"): 1}, novelty=0)
        assert search(doubtful)[0].phones == tuple(common)


def test_silence_has_no_words():
    assert Search({}, novelty=1)(scores([])) == []


def test_given_words_are_timed_if_they_fit():
    words = [word.phones for word in SAID]
    assert align(words, scores()) == SAID
    assert align(words, scores()[:10]) == []


def test_ipa_is_folded_and_spelled_by_the_longest_rule():
    phones = fold("ˈtʃʰɪ̀ːŋɡɔʔ")
    assert phones == ("t", "ʃ", "i", "ŋ", "g", "ɔ")
    spelled = [spell(phones, spellings()[name]) for name in ("latin", "hr", "ipa")]
    assert spelled == ["chingo", "čingo", "tʃiŋgɔ"]
