from dataclasses import replace
from itertools import accumulate, pairwise, zip_longest

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentences import Metronome, line, said

from vivavoce.document import Delivery, Flag, Sentence
from vivavoce.dub.pacing import FASTEST, SLOWEST
from vivavoce.dub.timeline import Timeline, timed
from vivavoce.prosody.moving import boundary_costs
from vivavoce.text.marks import make_line


class Phrasing(Metronome):
    """Half a second a word, with the words' own paces and pauses."""

    def onsets(self, spoken):
        steps = (0.5 / (spoken.delivery.pace * w.pace) + w.pause_s for w in spoken.words)
        return list(accumulate(steps, initial=spoken.start or 0))

    def duration(self, spoken):
        return self.onsets(spoken)[-1] - (spoken.start or 0)


VOICE = Phrasing()


def place_all(sentences, timing="synced", **span):
    timeline = Timeline(timing, **span)
    following = [sentence.source.start for sentence in sentences[1:]] + [None]
    return [
        timeline.place([s], VOICE, until) if s.target.words else timeline.skip(s)
        for s, until in zip(sentences, following, strict=False)
    ]


def words(count):
    return " ".join(["la"] * count)


def two_phrases(target, links, pause_s=1.0, until=20):
    """A source of two phrases of two seconds, with two words each."""
    first, second = line("a b", 1, 3, "fr"), line("c d", 3 + pause_s, 5 + pause_s, "fr")
    sentence = Sentence(make_line([*first.words, *second.words], "fr"), line(target), links)
    placed = Timeline("synced", boundary_costs=boundary_costs).place([sentence], VOICE, until)
    return placed.target, VOICE.onsets(placed.target)


def test_a_short_translation_is_slowed_a_little_and_no_more():
    short, near = place_all([said("a", 2, 6, "Yes."), said("a", 10, 12.12, words(4))], end=20)
    assert (short.target.start, short.target.delivery.pace, short.flags) == (2, SLOWEST, ())
    assert near.target.end == pytest.approx(12.2, abs=0.03)


def test_a_sentence_that_has_time_is_never_hurried():
    first, _ = place_all([said("a", 1, 2, words(6)), said("b", 5, 6, "b")])
    assert (first.target.start, first.target.end, first.target.delivery.pace) == (1, 4, 1)


def test_a_fast_speakers_short_translation_is_not_hurried_either():
    fast = said("a", 0, 2, words(4))
    fast = replace(fast, target=replace(fast.target, delivery=Delivery(pace=1.3)))
    assert place_all([fast], end=9)[0].target.delivery.pace <= 1


def test_a_little_too_long_is_hurried_just_enough_to_leave_a_rest():
    first, second = place_all([said("a", 1, 4, words(8)), said("b", 4.8, 6, "b")])
    assert first.target.start == 1 and 1.1 < first.target.delivery.pace < 1.14
    assert second.target.start == 4.8 and not first.flags


def test_the_dub_rests_where_the_links_put_the_sources_pause():
    target, onsets = two_phrases("la la la ma ma ma ma", ((0, 0), (1, 2), (2, 3), (3, 6)))
    assert [word.pause_s > 0 for word in target.words].index(True) == 2
    assert (onsets[0], onsets[3]) == pytest.approx((1, 4), abs=0.002)
    assert target.words[0].pace < target.words[3].pace


def test_a_pause_does_not_part_an_article_from_its_noun():
    target, _ = two_phrases("dogs often chase the cat across gardens today", ())
    assert sum(word.pause_s > 0 for word in target.words) == 1 and not target.words[3].pause_s


def test_a_hurried_phrase_and_its_slow_neighbour_meet_part_of_the_way():
    target, onsets = two_phrases("la la la la la, ma ma ma", ((1, 4), (2, 5)), pause_s=0.4)
    first, second = (target.delivery.pace * target.words[i].pace for i in (0, 5))
    assert first > 1.15 and second > SLOWEST + 0.05 and onsets[5] == pytest.approx(3.4, abs=0.2)


def test_a_translation_is_chosen_by_length_as_well_as_by_rank():
    def chosen(counts, end, until):
        candidates = [said("a", 0, end, words(count)) for count in counts]
        return len(Timeline("synced").place(candidates, VOICE, until).target.words)

    assert chosen((8, 7, 4, 2), 2, 2.5) == 4 and chosen((8, 7), 2, 2.5) == 7
    assert chosen((2, 8), 4, 9) == 8
    assert chosen((7, 8), 4, 9) == 7  # A small gain is not worth a second best.


def test_the_voice_reads_only_the_most_promising_alternative():
    class Listing(Phrasing):
        def duration(self, spoken):
            read.add(len(spoken.words))
            return super().duration(spoken)

    read, candidates = set(), [said("a", 0, 2, words(count)) for count in (9, 8, 4, 7)]
    assert len(Timeline("synced").place(candidates, Listing(), 2.5).target.words) == 4
    assert read == {9, 4}


def test_a_long_sentence_reaches_back_into_silence_but_not_into_speech():
    sentences = [said("a", 0, 1, "a"), said("b", 3, 5, words(7)), said("c", 5.2, 6, "c")]
    assert place_all(sentences)[1].target.start == 2.7
    sentences[0] = said("a", 0, 2.9, "a")
    assert place_all(sentences)[1].target.start == 2.9


def test_adjacent_cues_that_cannot_fit_overrun_without_overlap_or_gabble():
    placed = place_all([said("a", at, at + 1, words(6)) for at in range(3)], end=3)
    assert [s.target.delivery.pace for s in placed] == [FASTEST] * 3
    assert all(s.flags == (Flag.OVERRUN,) for s in placed)
    assert all(a.target.end < b.target.start for a, b in pairwise(placed))


@pytest.mark.parametrize("end", [None, 3])
def test_the_last_cue_overruns_like_any_other(end):
    short, long = (place_all([said("a", 1, 3, words(n))], end=end)[0] for n in (4, 8))
    assert (short.flags, long.flags) == ((), (Flag.OVERRUN,))


def test_natural_timing_keeps_the_speakers_pace():
    slow = said("a", 0, 1, words(8))
    slow = replace(slow, target=replace(slow.target, delivery=Delivery(pace=0.8)))
    first, second = place_all([slow, said("b", 1, 2, "b")], "natural")
    assert (first.target.delivery.pace, first.target.end, first.flags) == (0.8, 5, ())
    assert second.target.start > 5


def test_text_without_times_is_read_out_with_breaths():
    placed = place_all([said("a", None, None, "a b")] * 2)
    assert [(s.target.start, s.target.end) for s in placed] == [(0, 1), (1.35, 2.35)]


def test_a_declined_sentence_has_no_sound():
    timeline = Timeline("synced")
    declined = timeline.skip(said("a", 0, 1, ""))
    after = timeline.place([said("b", 1, 2, "b")], VOICE)
    assert declined.target.start is None and after.target.start == 1


def test_an_excerpt_starts_its_clock_at_zero():
    timeline = Timeline("synced", start=60, end=70)
    placed = timeline.place([said("a", 61, 61.92, "a b")], VOICE, 65)
    assert [word.start for word in timed(placed, VOICE.speak(placed.target)).target.words] == [
        1,
        1.5,
    ]
    kept = said("as it is", 65, 67)
    assert timeline.keep(replace(kept, target=kept.source)).target.start == 5


def test_held_sound_gives_way_to_a_longer_neighbour_and_returns_after_a_shorter_one():
    second = place_all([said("a", 0, 2, words(9)), said("b", 2, 3, "b")])[1]
    assert second.target.start > 3
    timeline = Timeline("synced")
    timeline.place([said("a", 0, 2, "a")], VOICE, 2)
    assert (timeline.hold(second).target.start) == pytest.approx(2)


TURNS = st.lists(st.tuples(st.floats(0, 3), st.floats(0.1, 6), st.integers(0, 20)), max_size=30)


def conversation(turns):
    """Its sentences, and when it ends."""
    sentences, clock = [], 0.0
    for pause_s, length_s, count in turns:
        sentences.append(
            said("a", clock + pause_s, clock := clock + pause_s + length_s, words(count))
        )
    return sentences, clock


@given(TURNS, st.sampled_from(["synced", "natural"]))
def test_holding_a_finished_dub_moves_and_flags_nothing_anew(turns, timing):
    sentences, clock = conversation(turns)
    placed = place_all(sentences, timing, end=clock)
    timeline = Timeline(timing, end=clock)
    for sentence, following in zip_longest(placed, placed[1:]):
        if sentence.target.words:
            assert timeline.hold(sentence, following and following.source.start) == sentence


@given(TURNS)
def test_whatever_is_said_nothing_overlaps_and_every_delay_is_reported(turns):
    sentences, clock = conversation(turns)
    spoken = [s for s in place_all(sentences, end=clock) if s.target.words]
    for sentence in spoken:
        line = sentence.target
        assert SLOWEST <= line.delivery.pace <= FASTEST
        assert line.end <= clock + 0.101 or Flag.OVERRUN in sentence.flags
        assert line.start >= max(0, sentence.source.start - 0.301)
        assert line.end - line.start == pytest.approx(VOICE.duration(line), abs=0.0011)
    for before, after in pairwise(spoken):
        assert before.target.end < after.target.start
        assert after.target.start < after.source.start + 0.182 or Flag.OVERRUN in before.flags
