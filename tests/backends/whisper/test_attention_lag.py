from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.backends.whisper.spec import Spec
from vivavoce.protocols import Clip


def test_mediums_late_attention_is_taken_out_of_the_word_times(monkeypatch):
    """Base plays medium, which is too slow to run here."""
    base = Whisper.load("base")
    clip = Clip(load(Path(__file__).parents[3] / "examples" / "concert.opus"))

    def starts():
        (heard,) = WhisperRecognizer(base).recognize([clip], "fr")
        return np.array([word.start for word in heard.sentence.source.words])

    own = starts()
    mediums = replace(base.spec, decoder_layers=24).attention_lag_s
    monkeypatch.setattr(Spec, "attention_lag_s", mediums)
    earlier = starts()
    assert np.median(own - earlier) == pytest.approx(0.1, abs=0.03)
    assert earlier[0] >= 0 and (np.diff(earlier) > 0).all()
