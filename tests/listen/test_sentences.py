from dataclasses import replace
from itertools import count, islice, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.document import Flag, Line, Sentence
from vivavoce.listen.sentences.boundaries import load_model, pfm_ngram, ssp_ngram
from vivavoce.listen.sentences.finder import LONGEST_S, SentenceFinder
from vivavoce.listen.sentences.splicing import cut
from vivavoce.protocols import RATE, Byproducts, Clip, EncodedSpan, Utterance
from vivavoce.text.marks import make_line
from vivavoce.text.words import bare, split_words

WORD_S = 0.3
FINDER = SentenceFinder()


def window(text, start, language="en", english=None, **fields):
    """Words at an even pace, with a pause at each |. A word's state and samples hold its time."""
    words, now = [], start
    for phrase in text.split("|"):
        for word in split_words(phrase, language):
            words.append(replace(word, start=now, end=now + WORD_S, joined=language == "zh"))
            now += WORD_S
        now += 0.5
    clip = Clip(np.arange(round(start * RATE), round(words[-1].end * RATE), dtype="f4"), start)
    states = np.array([[word.start] for word in words], dtype="f4")
    said = (english or "").split()
    tokens = tuple(
        (f" {text}", start + (n + 0.5) / len(said) * clip.duration) for n, text in enumerate(said)
    )
    logprobs = tuple(-float(n) for n in range(len(said) + 1))
    return Utterance(
        Sentence(make_line(words, language), **fields),
        clip,
        Byproducts("", states, english, logprobs, tokens),
    )


def windows(*texts, pause_s=0.5, language="en"):
    now = 0.0
    for text in texts:
        yield (made := window(text, now, language))
        now = made.clip.end + pause_s


def texts(utterances, finder=FINDER):
    return [found.sentence.source.text for found in finder.regroup(utterances)]


def test_a_window_that_is_a_sentence_passes_untouched():
    given = [window("Il pleut.", 0, "fr", "It rains."), window("Restons ici.", 2, "fr", "Stay.")]
    assert list(FINDER.regroup(given)) == given


def test_a_pause_inside_a_sentence_does_not_split_it():
    spoken = windows("We have decided to give the money to the.", "People who need it most.")
    assert texts(spoken) == ["We have decided to give the money to the people who need it most."]


def test_a_name_keeps_its_capital_at_a_seam():
    assert texts(windows("She has lived for years in.", "London.")) == [
        "She has lived for years in London."
    ]
    assert texts(windows("She gave the money to.", "Bill.")) == ["She gave the money to Bill."]
    assert texts(windows("She has not paid the.", "Bill.")) == ["She has not paid the bill."]


@pytest.mark.parametrize("language", ["en", "sw"])
def test_abbreviations_and_decimals_end_no_sentence(language):
    text = "In 2014 it cost £13.60, Dr. | Ng said, or 3.5 times what J. Smith paid."
    assert texts([window(text, 0, language)]) == [text.replace("| ", "")]


@pytest.mark.parametrize("method", [pfm_ngram, ssp_ngram])
def test_unpunctuated_mandarin_is_split_by_its_words_and_pauses(method):
    spoken = [window("你看过这部电影吗|我看过这是一部|很好看的电影", 0, "zh")]
    found = texts(spoken, SentenceFinder(method=method))
    assert found[0] == "你看过这部电影吗？"
    assert found[-1].endswith("这是一部很好看的电影。")


def test_traditional_characters_are_read_like_simplified_ones():
    one, other = (
        pfm_ngram(load_model("zh"), [[replace(split_words(c, "zh")[0]) for c in text]])
        for text in ("你看过这部电影吗我看过", "你看過這部電影嗎我看過")
    )
    assert one == pytest.approx(other)


def test_a_translation_is_shared_out_only_if_its_sentences_match():
    french = "Il pleut. | Nous allons rester à la maison toute la journée."
    for english, expected in [
        ("It rains. We will stay at home all day.", ["It rains.", "We will stay at home all day."]),
        ("It rains, so we will stay at home all day.", [None, None]),
        ("It rains and we will stay at home. All day.", [None, None]),
    ]:
        found = FINDER.regroup([window(french, 0, "fr", english)])
        assert [sentence.byproducts.english for sentence in found] == expected


def test_a_piece_with_a_full_stop_inside_takes_two_sentences_of_the_translation():
    french = window(
        "Il pleut. Nous restons. Tout va bien.", 0, "fr", "It rains. We stay. All is well."
    )
    assert [piece.byproducts.english for piece in cut(french, [2])] == [
        "It rains.",
        "We stay. All is well.",
    ]


def test_a_sentence_of_the_translation_that_straddles_a_cut_voids_only_its_own_pieces():
    english = "It is raining, we stay home. All is well."
    french = window("Il pleut fort. Nous restons ici. Tout va bien.", 0, "fr", english)
    first, second, third = (piece.byproducts for piece in cut(french, [3, 6]))
    assert (first.english, second.english, third.english) == (None, None, "All is well.")
    assert third.english_logprobs == (-6, -7, -8, -9)


def test_a_piece_that_the_translation_left_out_takes_no_other_english():
    french = window("Il pleut fort. Oui. Tout va bien.", 0, "fr")
    tokens = ((" It", 0.1), (" rains", 0.4), (" hard.", 0.7), (" All", 1.3), (" is fine.", 1.8))
    pieces = cut(replace(french, byproducts=Byproducts(english_tokens=tokens)), [3, 4])
    assert [p.byproducts.english for p in pieces] == ["It rains hard.", None, "All is fine."]


def test_mandarin_ends_at_whispers_full_stops_and_not_at_a_pause_with_no_mark():
    spoken = ["联合国希望成立一项基金，帮助|有关国家应对影响。", "而中国目前实际是安全的。"]
    found = texts(windows(*spoken, pause_s=0.3, language="zh"))
    assert found == [text.replace("|", "") for text in spoken]


@pytest.mark.parametrize(
    ("heard", "count"),
    [
        ("这两个指标，一个是居民的收入水平。", 1),
        ("他说，明天的会议改在下午举行。", 1),
        ("如果明天上午北京一直下大雨的话，我们就只能把比赛推迟了。", 1),
        ("自住需求成为支撑楼市的主要动力，已经成为当前市场的主要支柱。", 1),
        ("这家公司去年的收入增长得很快，政府正在研究新的住房政策。", 2),
    ],
)
def test_a_mandarin_comma_ends_a_sentence_only_between_clauses_that_stand_alone(heard, count):
    assert len(texts([window(heard, 0, "zh")])) == count


def test_joined_pieces_carry_their_flags_and_lose_their_translations():
    first = window("He gave it to the", 0, english="x", confidence=1.0)
    second = window("old man who lived there.", 2, confidence=0.5, flags=(Flag.UNCLEAR,))
    (joined,) = FINDER.regroup([first, second])
    assert (joined.sentence.confidence, joined.sentence.flags) == (0.75, (Flag.UNCLEAR,))
    assert joined.byproducts.english is None


@pytest.mark.parametrize("change", [{"speaker": "B"}, {"language": "de"}, {"start": 20}])
def test_no_sentence_spans_two_speakers_two_languages_or_a_long_silence(change):
    second = window("old man who lived there.", **{"start": 2, **change})
    assert len(texts([window("He gave it to the", 0), second])) == 2


def test_an_endless_recording_yields_sentences_as_it_goes():
    endless = (window("and then we went to the house of the", 3.0 * n) for n in count())
    for found in islice(FINDER.regroup(endless), 5):
        assert 5 < found.clip.duration <= LONGEST_S + 0.6


phrases = st.lists(
    st.sampled_from(["the", "Dr.", "end.", "We", "so,", "?", "好。", "|a"]), min_size=1
)


@given(st.lists(phrases, max_size=8), st.sampled_from(["en", "zh", "fr"]), st.floats(0, 4))
def test_every_word_comes_out_once_with_its_sound_and_state(spoken, language, pause_s):
    given = list(windows(*map(" ".join, spoken), pause_s=pause_s, language=language))
    found = list(FINDER.regroup(given))
    before, after = (
        [(bare(w.text), w.start) for u in side for w in u.sentence.source.words]
        for side in (given, found)
    )
    assert after == before
    for utterance in found:
        line = utterance.sentence.source
        assert line.end - line.start <= LONGEST_S
        assert utterance.byproducts.states[:, 0] == pytest.approx(
            [word.start for word in line.words]
        )
        for word in line.words:
            middle = word.start + WORD_S / 2
            heard = utterance.clip.between(middle, word.end).samples[0]
            assert heard == pytest.approx(middle * RATE, abs=3)


def test_the_lattice_agrees_with_scoring_every_path():
    model, words = load_model("en"), split_words("thank you we will go", "en")
    ngram = model.grammars[0][1].ngram
    totals = np.full((4, 3), -np.inf)
    for events in product(range(3), repeat=4):
        tokens = ["<sentence>"]
        for word, event in zip(words, [*events, 0], strict=True):
            tokens += [word.text, *[(), ("<clause>",), ("<sentence>",)][event]]
        np.logaddexp.at(totals, (range(4), events), ngram.score(tokens)[2:-1].sum())
    assert model.scores(words, np.zeros((4, 3)), 1.0, np.logaddexp) == pytest.approx(totals)


def test_a_long_pause_ends_a_sentence_that_a_short_one_would_not():
    spoken = ("Tout le monde le savait,", "la chambre devait être peinte.")
    assert [len(texts(windows(*spoken, pause_s=s, language="fr"))) for s in (0.5, 1.6)] == [1, 2]


@pytest.mark.parametrize("pause_s", [0.27, 0.5, 1.1, 2.5])
def test_a_hesitation_after_an_article_never_splits(pause_s):
    english = windows("We gave the money to the.", "People who need it.", pause_s=pause_s)
    french = "Nous avons donné l'argent aux.", "Gens qui en ont besoin."
    assert len(texts(english)) == len(texts(windows(*french, pause_s=pause_s, language="fr"))) == 1


def test_a_longer_pause_never_speaks_less_for_a_boundary():
    nothing, _, sentence = np.array(load_model("und").cues.pauses).T
    assert np.all(np.diff(sentence - nothing) > -0.2)


@pytest.mark.parametrize(
    ("language", "spoken"),
    [("en", ["We won.", "They lost the game."]), ("cs", ["Jsem tu.", "Chci ven!", "Jak?"])],
)
def test_a_full_stop_ends_a_sentence_with_no_pause(language, spoken):
    assert texts([window(" ".join(spoken), 0, language)]) == spoken


@pytest.mark.parametrize(
    ("language", "heard", "written"),
    [
        ("en", "and so we left,", "And so we left."),
        ("en", 'He said "no."', 'He said "no."'),
        ("zh", "我们走吧，", "我们走吧。"),
        ("hi", "हम घर गए", "हम घर गए।"),
    ],
)
def test_a_sentence_gets_its_capital_and_its_final_mark(language, heard, written):
    assert texts([window(heard, 0, language)]) == [written]


def test_speech_that_was_not_understood_stays_between_its_neighbours():
    unclear = Utterance(Sentence(Line("en", "", 2.0, 3.0), flags=(Flag.UNCLEAR,)))
    given = [window("He gave it to the", 0), unclear, window("old man.", 3.1)]
    assert texts(given) == ["He gave it to the.", "", "Old man."]


def test_a_sentence_carries_its_part_of_each_window_that_it_was_heard_in():
    def encoded(made):
        span = EncodedSpan(list, made.clip.start, made.clip.start, made.clip.end)
        return replace(made, byproducts=Byproducts(spans=(span,)))

    first, second = FINDER.regroup(map(encoded, windows("We won. We gave it to the", "old man.")))
    times = [[(s.origin, s.start, s.end) for s in u.byproducts.spans] for u in (first, second)]
    assert np.allclose(times[0], [(0, 0, 0.6)])
    assert np.allclose(times[1], [(0, 0.6, 2.1), (2.6, 2.6, 3.2)])
