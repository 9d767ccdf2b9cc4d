"""The documented example, found through its entry points as if it were installed."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

from vivavoce import Pipeline, plugins
from vivavoce.audio.decode import load, resample
from vivavoce.errors import UnsupportedError
from vivavoce.protocols import RATE

PLUGIN = Path(__file__).parents[1] / "examples" / "plugin"


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    groups = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]["entry-points"]
    (info := tmp_path / "plugin-0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 0\n")
    lines = (f"[{group}]\n{k} = {v}\n" for group, one in groups.items() for k, v in one.items())
    (info / "entry_points.txt").write_text("".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(PLUGIN)
    plugins._installed.cache_clear()
    yield
    plugins._installed.cache_clear()


def test_an_outside_recogniser_gets_speakers_sentences_and_stress(synthetic):
    pytest.importorskip("transformers")
    man = synthetic("We took the *morning* train to the coast with our children.", "en")
    woman = Pipeline(voice="en_US-ljspeech-medium").speak(
        "The weather was cold and it rained for the whole week.", "en"
    )

    takes = [load(man), resample(woman.samples, woman.rate, RATE)] * 2
    sound = np.concatenate([np.pad(take, (0, RATE)) for take in takes]), RATE
    pipeline = Pipeline(recognizer="wav2vec2")
    document = pipeline.run(sound)
    assert document.models == {"recognizer": "wav2vec2"}
    assert [sentence.speaker for sentence in document.sentences] == ["A", "B", "A", "B"]
    assert [word.text for word in document.sentences[0].source.words if word.stressed] == [
        "morning"
    ]
    with pytest.raises(UnsupportedError, match="wav2vec2 hears English, not French"):
        pipeline.replace(language="fr").run(sound)


@pytest.mark.skipif(not shutil.which("flite"), reason="needs the flite program")
def test_an_outside_voice_renders_stress_and_is_understood():
    pipeline = Pipeline(voice="flite", recognizer="base", language="en")
    plain, marked = (
        pipeline.speak(f"We took the {w} train.", "en") for w in ("morning", "*morning*")
    )
    lengths = [[w.end - w.start for w in speech.line.words] for speech in (plain, marked)]
    assert (
        np.argmax(np.divide(lengths[1], lengths[0])) == 3 and lengths[1][3] > 1.15 * lengths[0][3]
    )
    (heard,) = pipeline.run((marked.samples, marked.rate)).sentences
    assert heard.source.text.startswith("We took the *morning*")
