from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.document import Sentence, Word
from vivavoce.formats.corpus import read_corpus
from vivavoce.listen.diarization import Diarizer
from vivavoce.listen.voiceprints import voiceprints
from vivavoce.models.store import Store
from vivavoce.protocols import RATE, Byproducts, Clip, Utterance
from vivavoce.text.marks import make_line

VOICES = np.random.default_rng(0).normal(size=(30, 64))


def planted(voices, number=0):
    """A window of 0.3 s words, each a noisy print of the voice with that number."""
    words = [Word("la", 0.3 * n, 0.3 * (n + 1)) for n in range(len(voices))]
    noise = np.random.default_rng(number).normal(size=(len(voices), 64))
    return Utterance(
        Sentence(make_line(words, "en")), byproducts=Byproducts(timbre=VOICES[voices] + 1.5 * noise)
    )


def labels(turns, speakers=None):
    windows = (planted(voices, number) for number, voices in enumerate(turns))
    found = Diarizer(lambda window: window.byproducts.timbre, speakers).label(windows)
    return (turn.sentence.speaker for turn in found)


def test_speakers_are_named_in_order_and_known_again():
    turns = [[voice] * 15 for voice in (3, 1, 3, 7, 1, 7, 3)]
    assert "".join(labels(turns)) == "ABACBCA"


def test_a_conversation_is_labelled_turn_by_turn():
    diarizer = Diarizer(lambda window: window.byproducts.timbre)
    turns = [diarizer.label([planted([voice] * 15, n)]) for n, voice in enumerate((3, 1, 3, 7, 1))]
    assert "".join(turn.sentence.speaker for (turn,) in turns) == "ABACB"


def test_a_window_is_cut_where_the_speaker_changes():
    diarizer = Diarizer(lambda window: window.byproducts.timbre)
    first, second = diarizer.label([planted([0] * 14 + [1] * 17)])
    assert (first.sentence.speaker, second.sentence.speaker) == ("A", "B")
    assert (len(first.sentence.source.words), len(first.byproducts.timbre)) == (14, 14)


def test_an_odd_word_is_not_a_new_speaker():
    assert set(labels([[0] * 15, [5, 5], [0] * 7 + [6] + [0] * 7])) == {"A"}


@pytest.mark.parametrize("speakers", [1, 2, 3])
def test_the_announced_number_is_kept_to(speakers):
    assert len(set(labels([[voice % 4] * 15 for voice in range(12)], speakers))) == speakers


def test_names_go_on_after_z():
    assert list(labels([[voice] * 20 for voice in range(28)]))[-3:] == ["Z", "A2", "B2"]


def test_an_endless_monologue_streams_and_stays_one_speaker():
    assert set(islice(labels([0] * (2 + n % 20) for n in count()), 300)) == {"A"}


@pytest.fixture(scope="module")
def hear():
    recognizer = WhisperRecognizer(Whisper.load("base"))

    def hear(rows, language):
        sounds = (load(row.audio)[: 7 * RATE] for row in rows)
        clips = [Clip(samples, 10.0 * number) for number, samples in enumerate(sounds)]
        return list(recognizer.recognize(clips, language))

    return hear


@pytest.mark.parametrize("recognizer", ["whisper-base", "a-users-own-model"])
def test_a_low_and_a_high_voice_take_turns(data, hear, recognizer):
    rows = read_corpus(data / "librispeech")
    woman, man = ([row for row in rows if row.speaker == name] for name in ("1998", "2033"))
    diarizer = Diarizer(voiceprints(Store()))
    heard = hear([woman[0], man[0], woman[1], man[1]], "en")
    turns = diarizer.label(
        replace(w, byproducts=replace(w.byproducts, encoder=recognizer)) for w in heard
    )
    assert [turn.sentence.speaker for turn in turns] == ["A", "B", "A", "B"]


def test_a_speaker_who_changes_language_stays_one(data, hear):
    rows = [row for row in read_corpus(data / "prompts") if 10 < len(row.text.split()) < 20]
    english, spanish = ([row for row in rows if row.language == code][:3] for code in ("en", "es"))
    windows = hear(english, "en") + hear(spanish, "es")
    turns = Diarizer(voiceprints(Store())).label(windows)
    assert {turn.sentence.speaker for turn in turns} == {"A"}
