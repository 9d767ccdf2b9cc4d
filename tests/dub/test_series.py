import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from recordings import write_wav
from sentences import said

from vivavoce.audio.decode import load
from vivavoce.document import Document, Media
from vivavoce.dub.casting import WEIGHTS
from vivavoce.errors import InputError
from vivavoce.formats.document import write_document
from vivavoce.jobs.render import render
from vivavoce.listen.voiceprints import WEIGHTS as NETWORK
from vivavoce.pipeline import Pipeline

ENGLISH = Pipeline(to="en")


@pytest.fixture
def episode(data, tmp_path, monkeypatch):
    """Dubs a recording in which these LibriSpeech readers speak in turn, and gives their voices."""
    monkeypatch.chdir(tmp_path)

    def dub(number, readers, **options):
        takes = [
            sorted((data / "librispeech" / "audio").glob(f"{one}-*"))[number::3] for one in readers
        ]
        clips = [np.concatenate([load(path) for path in own])[:160_000] for own in takes]
        write_wav(Path(f"{number}.wav"), np.concatenate(clips))
        turns = enumerate(zip("ABC", readers, strict=False))
        sentences = [
            said("a", 10 * n, 10 * n + 10, "Yes.", id=n + 1, speaker=label)
            for n, (label, _) in turns
        ]
        path = Path(f"{number}.en.json")
        write_document(path, Document(Media(f"{number}.wav"), sentences=tuple(sentences)))
        speakers = render(path, ENGLISH, "wav", **options).document.speakers
        return dict(zip(readers, (speaker.voice for speaker in speakers.values()), strict=True))

    return dub


def test_two_men_keep_their_voices_whoever_speaks_first(episode):
    first = episode(0, ["2033", "3005"], cast="cast.json")
    second = episode(1, ["3080", "3005", "2033"], cast="cast.json")
    assert sorted(first.values()) == ["en_US-john-medium", "en_US-norman-medium"]
    assert second.items() > first.items() and second["3080"] not in first.values()
    assert "cast" not in Path("1.en.json").read_text("utf-8")
    cast = json.loads(Path("cast.json").read_text("utf-8"))
    cast["people"][0]["voices"]["en"] = "espeak"
    Path("cast.json").write_text(json.dumps(cast), "utf-8-sig")
    assert episode(2, ["2033"], cast="cast.json") == {"2033": "espeak"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"sentences": []}', "not a cast file"),
        ('{"people": [],}', "not valid JSON"),
        ('{"voiceprints": 0, "people": []}', "another version"),
        ('{"people": [{"name": "Ann", "voices": "john"}]}', "person 1: voices should"),
        ('{"people": [{"nom": "Ann"}]}', "needs a name"),
    ],
)
def test_a_bad_cast_file_is_refused_and_left_alone(tmp_path, text, message):
    (path := tmp_path / "cast.json").write_text(text)
    with pytest.raises(InputError, match=message):
        ENGLISH.replace(cast=path).dub(Document())
    assert path.read_text() == text


def test_the_shipped_casting_weights_fit_the_voiceprints():
    built_with = json.loads(WEIGHTS.read_bytes())["network"]
    assert built_with == zlib.crc32(NETWORK.read_bytes()), "run scripts/build_casting.py"
