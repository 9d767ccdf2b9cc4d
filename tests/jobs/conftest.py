import numpy as np
import pytest
from recordings import tone

from vivavoce.audio.decode import load
from vivavoce.backends.synthesis.voice import SteeredVoice
from vivavoce.pipeline import Pipeline


@pytest.fixture(scope="session")
def english():
    return Pipeline(to="en", recognizer="base")


@pytest.fixture(scope="session")
def french_talk(synthetic):
    """Three synthetic sentences, with a faint hum of 100 Hz for a background."""
    texts = [
        "Tout le monde pensait que le train était parti.",
        "La chambre était vraiment très sale.",
        "Dans cette ville, il y a plus de vélos que de voitures.",
    ]
    takes = [load(synthetic(text, "fr")) for text in texts]
    samples = np.concatenate([np.pad(take, (8000, 16_000)) for take in takes])
    return 0.8 * samples + tone(len(samples) / 16_000, 100, level=0.004)


@pytest.fixture
def said_aloud(monkeypatch):
    """The texts that any voice speaks during the test."""
    texts, speak = [], SteeredVoice.speak

    def noting(voice, line, pitch_hz=None):
        texts.append(line.text)
        return speak(voice, line, pitch_hz)

    monkeypatch.setattr(SteeredVoice, "speak", noting)
    return texts
