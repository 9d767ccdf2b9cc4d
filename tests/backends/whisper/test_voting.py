import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.audio.decode import load
from vivavoce.audio.noise import estimate_snr, mix
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.backends.whisper.voting import vote
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import Clip
from vivavoce.text.words import join_words, split_words

texts = st.lists(st.sampled_from("abc"), max_size=6).map(" ".join)


def voted(*transcripts, language="en"):
    return join_words(vote([split_words(text, language) for text in transcripts]))


def test_the_majority_is_right_where_no_single_transcript_is():
    heard = ("The bat sat on the mat.", "The cat sat on mat.", "The cat sat down on the mat.")
    assert voted(*heard) == "The cat sat on the mat."


def test_unspaced_text_stays_unspaced():
    assert (
        voted("我们明天去北京", "我们今天去北京", "我们今天去上海", language="zh")
        == "我们今天去北京"
    )


@given(texts, texts)
def test_two_that_agree_outvote_a_third(agreed, other):
    assert voted(other, agreed, agreed) == agreed


def test_auto_votes_in_babble_and_leaves_clean_speech_alone(data, monkeypatch):
    engine, encoded = Whisper.load("tiny"), []
    encode = engine.encoder.encode
    monkeypatch.setattr(
        engine.encoder, "encode", lambda *a, **k: encoded.append(1) or encode(*a, **k)
    )

    def hear(samples, denoise):
        encoded.clear()
        (heard,) = WhisperRecognizer(engine, denoise=denoise).recognize([Clip(samples)], "en")
        return heard.sentence.source, len(encoded)

    clean = load(read_corpus(data / "ljspeech")[0].audio, end=4)
    noisy = mix(
        clean,
        load(data / "noise" / "audio" / "babble_mixed.opus", end=9),
        6,
        np.random.default_rng(0),
    )
    assert estimate_snr(noisy) < 8 < estimate_snr(clean)
    assert hear(clean, "auto") == hear(clean, "off")
    (line, branches), (_, plain) = hear(noisy, "auto"), hear(noisy, "off")
    assert branches > plain
    assert line.words
    assert all(0 <= word.start <= word.end <= 4.05 for word in line.words)
