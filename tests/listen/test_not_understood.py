"""Speech that is heard and not understood passes safely through every later step."""

import json

import numpy as np
import pytest
from recordings import write_wav

import vivavoce
from vivavoce.audio.decode import load
from vivavoce.backends.whisper import transcribe
from vivavoce.document import Flag, Sentence, Word
from vivavoce.jobs.render import render
from vivavoce.listen.unclear import spoken
from vivavoce.protocols import RATE, Clip, Utterance
from vivavoce.text.marks import make_line


@pytest.fixture
def recording(synthetic, tmp_path, monkeypatch):
    """Two sentences. Whisper's words for the second are taken for a hallucination."""
    first, second = (
        load(synthetic(t, "en")) for t in ("The train is late.", "We shall walk home.")
    )
    gap = np.zeros(3 * RATE, "f4")
    monkeypatch.setattr(transcribe, "_is_noise", lambda clip, text: clip.start > 3)
    return write_wav(tmp_path / "talk.wav", np.concatenate([first, gap, second, gap]))


def test_it_is_flagged_keeps_its_sound_and_can_be_typed_in(recording, tmp_path):
    vivavoce.translate(recording, to="fr", recognizer="base", language="en", output=tmp_path)
    path = tmp_path / "talk.fr.json"
    data = json.loads(path.read_text("utf-8"))
    understood, unclear = data["sentences"]
    assert understood["target"]["text"]
    assert (unclear["source"]["text"], unclear["flags"]) == ("", [Flag.UNCLEAR])
    assert (tmp_path / "talk.fr.srt").read_text("utf-8").count("-->") == 1
    span = unclear["source"]["start"], unclear["source"]["end"]
    assert 0.7 < span[1] - span[0] < 2
    assert np.corrcoef(load(recording, *span), load(tmp_path / "talk.fr.wav", *span))[0, 1] > 0.9

    unclear["source"]["text"] = "We shall walk home."
    path.write_text(json.dumps(data), "utf-8")
    render(path)
    assert (tmp_path / "talk.fr.srt").read_text("utf-8").count("-->") == 2


def test_a_rejected_voice_is_flagged_only_beside_words():
    def window(start, text=""):
        words = [Word(text, start, start + 2)] if text else []
        clip = Clip(np.zeros(2 * RATE, "f4"), start, ((start, start + 2),))
        return Utterance(Sentence(make_line(words, "cs" if text else "en")), clip)

    kept = [u.sentence for u in spoken(map(window, (0, 10, 13, 16, 30), ("", "", "Hi", "", "")))]
    assert [(s.source.start, s.not_understood) for s in kept] == [
        (10, True),
        (13, False),
        (16, True),
    ]
    assert kept[-1].source.language == "cs"  # and not the one that was guessed from it
