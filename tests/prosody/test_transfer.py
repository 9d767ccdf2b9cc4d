from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.document import Delivery, Profile, Sentence
from vivavoce.prosody.transfer import carry, restyle, style
from vivavoce.text.marks import parse_line, plain_text


def sentence(source, target, links, languages="fr en", delivery=None, **by_word):
    """Links are written as "0-1 1-0"; `by_word` gives a field's value for each source word."""
    first, second = languages.split()
    line = parse_line(source, first)
    words = [
        replace(w, **{name: values[i] for name, values in by_word.items()})
        for i, w in enumerate(line.words)
    ]
    line = replace(line, words=tuple(words), delivery=delivery or Delivery())
    pairs = tuple(tuple(map(int, link.split("-"))) for link in links.split())
    return Sentence(line, parse_line(target, second), pairs)


@pytest.mark.parametrize(
    ("source", "languages", "links", "target"),
    [
        ("un chien *noir*", "fr en", "0-0 1-2 2-1", "a *black* dog"),
        ("auf der *Rennstrecke*", "de en", "0-0 1-1 2-1 2-2 2-3", "on the *race track*"),
        ("une pomme de *terre*", "fr en", "0-0 1-1 2-1 3-1", "a *potato*"),
        ("*très bon vin* ici", "fr en", "0-0 1-1 2-2 3-3", "*very good wine* here"),
        ("*Je* paierai", "fr en", "0-0 0-2 1-1 1-2", "*I* will pay"),
        ("c'est *le* livre", "fr en", "0-0 1-1 2-2", "it's *the* book"),
        ("*one* dog", "en fr", "0-0 1-1", "*un* chien"),
        ("I go *tomorrow*", "en zh", "0-0 1-2 2-1", "我*明天*去"),
        ("a *red* car", "en ja", "1-0 2-1", "*赤い*車"),
        ("我*明天*去", "zh en", "0-0 1-2 2-1", "I go *tomorrow*"),
    ],
)
def test_stress_follows_the_links(source, languages, links, target):
    plain = sentence(source, target.replace("*", ""), links, languages)
    said = carry(plain).target
    assert said.text == target
    assert [word.profile is not None for word in said.words] == [w.stressed for w in said.words]


@pytest.mark.parametrize(
    ("source", "languages", "links", "target"),
    [
        ("*I* never paid", "en es", "1-0 2-1", "Nunca pagué"),
        ("said *she* took", "en es", "0-0 1-1 2-2", "dije que tomó"),
        ("das ist *doch* Haus", "de en", "0-0 1-1 2-2 3-3", "that is the house"),
        ("*le* chien", "fr ru", "1-0", "собака"),
    ],
)
def test_stress_without_a_counterpart_is_dropped_and_never_lands_on_an_article(
    source, languages, links, target
):
    assert carry(sentence(source, target.replace("*", ""), links, languages)).target.text == target


@pytest.mark.parametrize(
    ("source", "languages", "target"),
    [
        ("le 5*8*1", "fr en", "number 5*8*1."),
        ("cinq *huit* un", "fr en", "Call 5*8*1"),
        ("5*8*1", "fr en", "five *eight* one"),
        ("five five *five* one", "en fr", "55*5*1"),
        ("5, *8*, 1", "fr en", "5-*8*-1"),
        ("five *eight* one", "en zh", "五*八*一"),
        ("五*八*一", "zh en", "5*8*1"),
    ],
)
def test_a_stressed_digit_survives_whatever_the_links_say(source, languages, target):
    said = carry(sentence(source, target.replace("*", ""), "0-0", languages))
    assert said.target.text == target
    assert sum(word.stressed for word in said.target.words) == 1


def test_a_number_that_is_stressed_as_a_whole_stays_whole():
    said = carry(sentence("*581* euros", "581 euros", "0-0 1-1")).target
    assert [word.text for word in said.words] == ["581", "euros"]


def test_a_stronger_stress_is_said_more_strongly_and_the_weakest_is_still_heard():
    def said(strength):
        heard = [Profile((0.1 * strength,), (2.0 * strength,), (2.0 * strength,))]
        profile = carry(sentence("*non*", "no", "0-0", profile=heard)).target.words[0].profile
        return profile.stretch[0] / 0.26 + profile.gain_db[0] / 3 + profile.pitch_st[0] / 2

    assert 2 < said(0) < said(1) < said(2) < said(3)


def test_a_pause_goes_to_the_matching_boundary():
    source = "Hier soir il a plu"
    links = "0-2 1-3 2-0 3-1 4-1"
    same_order = sentence(
        source, "Last night it rained", "0-0 1-1 2-2 3-3 4-3", pause_s=[0, 0.4, 0, 0, 0]
    )
    assert [word.pause_s for word in carry(same_order).target.words] == [0, 0.4, 0, 0]
    reordered = sentence(source, "It rained last night", links, pause_s=[0, 0.4, 0, 0, 0])
    assert [word.pause_s for word in carry(reordered).target.words] == [0, 0, 0, 0]


def test_a_pause_does_not_part_an_added_article_from_its_noun():
    said = carry(sentence("вижу собаку", "I see a dog", "0-1 1-3", "ru en", pause_s=[0.5, 0]))
    assert [word.pause_s for word in said.target.words] == [0, 0.5, 0, 0]


def test_only_a_question_keeps_its_final_rise():
    rising = Delivery(rise_st=5)
    assert (
        carry(sentence("Tu viens ?", "You come?", "0-0 1-1", delivery=rising)).target.delivery
        == rising
    )
    assert (
        carry(sentence("Tu viens.", "You come.", "0-0 1-1", delivery=rising)).target.delivery
        == Delivery()
    )


def test_a_steep_rise_asks_without_a_question_mark_unless_it_may_be_a_tone():
    def rise_st(source, languages):
        plain = sentence(source, "You come.", "0-0 1-1", languages, Delivery(rise_st=7))
        return carry(plain).target.delivery.rise_st

    assert (rise_st("Tu viens.", "fr en"), rise_st("你来。", "zh en")) == (7, 0)


def test_an_accent_too_weak_for_a_mark_is_carried_in_proportion():
    def said(emphasis):
        links, emphases = "0-0 1-2 2-1", [0.01, 0.02, emphasis]
        return carry(sentence("un chien noir", "a black dog", links, emphasis=emphases)).target

    faint, weak, nearly, marked = map(said, (0.04, 0.1, 0.45, 0.9))
    assert not any(word.profile or word.deaccent for word in faint.words)
    assert nearly.text == "a black dog" and marked.text == "a *black* dog"
    gains = [line.words[1].profile.gain_db[0] for line in (weak, nearly, marked)]
    after = [line.words[2].deaccent for line in (weak, nearly, marked)]
    assert 0 < gains[0] < gains[1] < gains[2] and 0 < after[0] < after[1] < after[2]


def test_a_long_word_is_stretched_less_than_a_short_one_and_is_louder_instead():
    short, long = (word.profile for word in style(parse_line("*big* *thunderstorms*", "en")).words)
    assert long.stretch[0] < 0.15 < 0.22 < short.stretch[0] and long.gain_db > short.gain_db


def test_both_slight_accents_of_a_contrast_are_carried():
    links, emphases = "0-0 1-1 2-2", [0.1, 0.02, 0.14]
    line = carry(sentence("noir ou blanc", "black or white", links, emphasis=emphases)).target
    assert [bool(word.profile) for word in line.words] == [True, False, True]


@pytest.mark.parametrize(("pause_s", "flattened"), [(0.35, True), (0.9, False)])
def test_only_a_long_pause_ends_the_flattening(pause_s, flattened):
    heard = sentence("*Paul* viendra", "Paul comes", "0-0 1-1", pause_s=[pause_s, 0])
    assert bool(carry(heard).target.words[1].deaccent) == flattened


def test_each_accent_of_a_stressed_phrase_is_carried_though_only_one_has_a_mark():
    source, target = "très bon vin rouge ici", "very good red wine here"
    heard = sentence(source, target, "0-0 1-1 2-3 3-2 4-4", emphasis=[0.9, 0.3, 0.4, 0.25, 0.1])
    line = carry(heard).target
    assert line.text == "*very* good red wine here"
    assert [bool(word.profile) for word in line.words] == [True] * 4 + [False]
    assert [word.text for word in line.words if word.deaccent] == ["here"]


@pytest.mark.parametrize(
    ("text", "flattened"),
    [
        ("I *never* said that, my friend", "said that,"),
        ("the *green* one and her *blue* car", "one and her car"),
        ("on *Sunday*, and we have tickets", ""),
    ],
)
def test_what_follows_a_focus_is_flattened_to_the_end_of_its_phrase(text, flattened):
    line = parse_line(text, "en")
    assert " ".join(word.text for word in style(line).words if word.deaccent) == flattened
    assert not any(word.deaccent for word in style(line, "duration").words)


def test_an_exclamation_keeps_its_height_and_range_within_what_a_voice_can_do():
    shouted = Delivery(gain_db=4, pitch_st=9, range_st=12)
    said = carry(sentence("Attention !", "Watch out!", "0-0", delivery=shouted)).target.delivery
    assert said == replace(shouted, pitch_st=3)


def test_the_three_systems_carry_nothing_then_time_then_all():
    plain = sentence(
        "*Toi* ici ?", "You here?", "0-0 1-1", delivery=Delivery(1.2, 3, 4), pause_s=[0.3, 0]
    )
    off, duration, full = (carry(plain, mode).target for mode in ("off", "duration", "full"))
    assert off.text == duration.text == full.text == "*You* here?"
    assert (off.words[0].profile, off.words[0].pause_s, off.delivery) == (None, 0, Delivery())
    assert duration.words[0].profile == Profile(full.words[0].profile.stretch)
    assert (duration.words[0].pause_s, duration.delivery) == (0.3, Delivery(pace=1.2))
    assert full.delivery == Delivery(1.2, 3, 4)


def test_after_an_edit_the_marks_rule_and_a_kept_one_keeps_its_strength():
    heard = [None, Profile((0.4,), (8.0,), (7.0,)), None]
    edited = sentence("un *petit* chien", "a *small* *dog*", "0-0 1-1 2-2", profile=heard)
    _, small, dog = restyle(edited).target.words
    assert dog.profile == style(parse_line("*dog*", "en")).words[0].profile
    assert small.profile.gain_db > dog.profile.gain_db
    unmarked = replace(edited, target=parse_line("a small dog", "en"))
    assert not any(word.profile for word in restyle(unmarked).target.words)


WORDS = st.lists(
    st.sampled_from(["le", "chat,", "5", "81", "huit", "the", "I", "猫", "?"]),
    min_size=1,
    max_size=6,
)


@given(WORDS, WORDS, st.randoms())
def test_any_links_keep_the_text_and_stay_within_the_words(source, target, random):
    plain = sentence(" ".join(source), " ".join(target), "")
    words = [
        replace(w, emphasis=random.random(), pause_s=random.choice([0, 0.4]))
        for w in plain.source.words
    ]
    links = tuple(
        (i, j)
        for i in range(len(words))
        for j in range(len(plain.target.words))
        if random.random() < 0.3
    )
    said = carry(replace(plain, source=replace(plain.source, words=tuple(words)), links=links))
    assert plain_text(said.target) == plain_text(plain.target)
    assert all(j < len(said.target.words) for _, j in said.links)
    assert said.target.words[-1].pause_s == 0
