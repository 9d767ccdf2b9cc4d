import logging
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vivavoce import Pipeline
from vivavoce.audio.decode import load, resample
from vivavoce.audio.noise import mix
from vivavoce.document import Flag, Sentence
from vivavoce.formats.corpus import read_corpus
from vivavoce.listen.clustering import SpeakerCluster, cluster
from vivavoce.listen.diarization import Diarization, Diarizer, speaker_turns
from vivavoce.listen.segmentation import Segment, Segmenter, chunks
from vivavoce.listen.vad import HOP
from vivavoce.listen.voiceprints import SAME_VOICE, unit, voiceprint
from vivavoce.models.store import Store
from vivavoce.pipeline import SessionState
from vivavoce.protocols import RATE, Clip, Utterance
from vivavoce.text.marks import make_line
from vivavoce.text.words import split_words

VOICES = unit(np.random.default_rng(0).normal(size=(8, 64)))


def planted(speakers, voices=VOICES, channel=0):
    """Noisy segments of 2 s, of which the segmentation model knows nothing."""
    rng = np.random.default_rng(len(speakers))
    prints = unit(voices[speakers] + 0.1 * rng.normal(size=(len(speakers), 64)))
    return [
        Segment(2 * n, 2 * n + 2, one, 2, channel, n, np.ones(3) / 3, None)
        for n, one in enumerate(prints)
    ]


def partition(labels):
    return [list(dict.fromkeys(labels)).index(label) for label in labels]


@pytest.mark.parametrize(("count", "length"), [(1, 30), (2, 12), (5, 60), (3, 900)])
def test_planted_speakers_are_recovered(count, length):
    speakers = np.random.default_rng(count).permutation(length) % count
    found = cluster(planted(speakers), [], most=50)
    assert partition(found.tolist()) == partition(speakers.tolist())


def test_a_given_number_parts_like_voices_and_joins_unlike_ones():
    alike, speakers = unit(VOICES[0] + 0.38 * VOICES[1:3]), [0, 0, 1, 1] * 8
    assert len(set(cluster(planted(speakers, alike), [], most=50))) == 1
    assert partition(cluster(planted(speakers, alike), [], 2, 2).tolist()) == speakers
    assert len(set(cluster(planted([0, 1, 2, 3] * 5), [], 2, 2))) == 2


def test_known_speakers_keep_their_numbers():
    known = list(map(SpeakerCluster.of, planted([3, 1])))
    assert cluster(planted([1, 1, 7, 7, 3]), known, most=50).tolist() == [1, 1, 2, 2, 0]


def test_like_voices_on_two_channels_are_two_speakers():
    segments = planted([0] * 4) + planted([0] * 4, channel=1)
    assert partition(cluster(segments, [], most=50).tolist()) == [0] * 4 + [1] * 4


def test_a_change_of_speaker_moves_to_a_full_stop_nearby_and_ignores_a_flicker():
    words = split_words("We shall go there now. No you will not go there.", "en")
    timed = [replace(word, start=0.3 * n, end=0.3 * n + 0.3) for n, word in enumerate(words)]
    spans = np.array([[0, 1.75], [1.75, 2.4], [2.4, 2.7], [2.7, 3.3]])
    diarization = Diarization(None, spans, np.array([0, 1, 0, 1]))
    turns = speaker_turns([Utterance(Sentence(make_line(timed, "en")))], diarization)
    assert [t.sentence.source.text for t in turns] == [
        "We shall go there now.",
        "No you will not go there.",
    ]


@settings(max_examples=30, deadline=None)
@given(st.integers(0, 30 * RATE), st.integers(2000, 20 * RATE))
def test_the_chunks_cores_tile_the_stream(length, block):
    samples = np.arange(length, dtype="f4")
    found = list(chunks((samples[n : n + block] for n in range(0, length, block)), 5.0))
    cores = [c.clip.samples[c.core.start * HOP : c.core.stop * HOP] for c in found]
    assert np.array_equal(np.concatenate([samples[:0], *cores]), samples)
    assert all(c.clip.samples[0] == round((c.clip.start - 5) * RATE) for c in found)


@pytest.fixture(scope="module")
def lines(data):
    rows = [row for row in read_corpus(data / "dialogue") if row.extra["scene"] == "alibaba"]
    return [(row.speaker, load(row.audio)) for row in rows[:6]]


def test_a_man_and_a_woman_over_music_are_two_speakers(lines, data):
    speech = np.concatenate([samples for _, samples in lines])
    sound = mix(speech, load(data / "music/home.opus"), 15, np.random.default_rng(0))
    (found,) = Diarizer(Segmenter(Store())).diarize([chunks([sound], 0)], whole=True)
    ends = np.cumsum([len(samples) for _, samples in lines]) / RATE
    true = [lines[n][0] for n in np.searchsorted(ends, found.spans.mean(axis=1))]
    assert partition(found.speakers.tolist()) == partition(true)


@pytest.mark.parametrize("rate", [RATE, 8000])
def test_a_short_line_by_another_person_has_its_own_speaker(data, rate):
    rows = read_corpus(data / "dialogue")
    first = next(n for n, row in enumerate(rows) if row.id == "cs_imprisoned_ncp-v-neprojedu")
    speech = np.concatenate([load(row.audio) for row in rows[first : first + 2]])
    sound = resample(resample(speech, RATE, rate), rate, RATE)
    (found,) = Diarizer(Segmenter(Store())).diarize([chunks([sound], 0)], whole=True)
    assert found.speakers[0] != found.speakers[-1]


def test_speech_across_two_chunks_is_linked_and_counted_once(data):
    sound = load(data / "talk/gecko_sales_call.opus", 110, 145)
    segmenter = Segmenter(Store())
    found = [segmenter.segment(chunk)[1] for chunk in chunks([sound], 0)]
    seams = [after[0] for before, after in pairwise(found) if before[-1].end == after[0].start]
    assert any(segment.continues == 1 for segment in seams)
    assert all(s.heard_s <= s.end - s.start + 1e-6 for own in found for s in own)


def test_a_voiceprint_knows_its_speaker_again_at_any_level(data):
    rows = read_corpus(data / "librispeech")
    one, other = ([load(r.audio) for r in rows if r.speaker == s][:6] for s in ("1688", "2033"))
    first = voiceprint(one[:3])
    assert first @ voiceprint([0.01 * s for s in one[3:]]) > SAME_VOICE > first @ voiceprint(other)


def test_a_conversation_remembers_its_speakers(lines):
    pipeline, session = Pipeline(recognizer="tiny", language="cs"), SessionState()
    heard = [
        pipeline.run(pipeline.recognize(Clip(samples, 10.0 * n)), session=session).sentences[0]
        for n, (_, samples) in enumerate(lines[:4])
    ]
    assert partition([s.speaker for s in heard]) == partition([name for name, _ in lines[:4]])
    assert session.speakers.keys() == {"A", "B"}


def test_too_little_speech_for_the_given_number_is_said(data, caplog):
    pipeline = Pipeline(recognizer="tiny", language="en", speakers=3)
    with caplog.at_level(logging.WARNING):
        document = pipeline.run(data / "prompts/audio/en_vm-goodbye.opus")
    assert list(document.speakers) == ["A"]
    assert "Only 1 of the 3 speakers" in caplog.text


@pytest.mark.parametrize(("meeting", "overlaps"), [("trn09", True), ("trn03", False)])
def test_a_sentence_that_someone_talks_over_is_flagged(data, meeting, overlaps):
    document = Pipeline(language="en").run(data / f"meetings/audio/{meeting}.opus", speak=False)
    assert any(Flag.UNCLEAR in s.flags for s in document.sentences) == overlaps
