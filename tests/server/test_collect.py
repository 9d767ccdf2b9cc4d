import io
import zipfile

import numpy as np
import pytest

from vivavoce.audio.decode import load
from vivavoce.audio.encode import audio_bytes
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE


def begin(client, **plan):
    answer = client.post("/v1/collections", json={"name": "a", "prompts": ["oui", "non"]} | plan)
    return f"/v1/collections/{answer.json()['id']}"


def record(client, path, prompt, speaker, seconds=1, level=0.1):
    sound = audio_bytes(level * np.sin(np.arange(seconds * RATE, dtype=np.float32) / 9), RATE)
    fields = {"prompt": prompt, "speaker": speaker}
    return client.post(f"{path}/takes", files={"file": ("take.wav", sound)}, data=fields)


def test_takes_make_a_corpus_and_a_redo_replaces_its_take(client):
    path = begin(client, language="French")
    for take in [(0, "Ada"), (1, "Ada"), (0, "../Bo"), (0, "Ada", 2)]:
        assert record(client, path, *take).status_code == 200
    folder = client.folder / client.get(path).json()["folder"]
    rows = read_corpus(folder, need=("audio", "text", "speaker"))
    said = [(row.language, row.speaker, row.text, len(load(row.audio)) / RATE) for row in rows]
    assert said == [("fr", "Ada", "oui", 2), ("fr", "Ada", "non", 1), ("fr", "../Bo", "oui", 1)]
    assert client.delete(path).status_code == 204
    assert not folder.exists()


def test_prompts_in_another_language_become_translations(client, tmp_path):
    path = begin(client, language="mdw", prompt_language="fr")
    record(client, path, 1, "Ada")
    zipfile.ZipFile(io.BytesIO(client.get(f"{path}/zip").content)).extractall(tmp_path)
    [row] = read_corpus(tmp_path, need=("audio", "translations.fr"))
    assert (row.language, row.text, row.translations) == ("mdw", "", {"fr": "non"})


@pytest.mark.parametrize(
    ("take", "status"), [((2, "Ada"), 404), ((0, " "), 400), ((0, "Ada", 1, 0), 400)]
)
def test_a_take_without_a_prompt_a_speaker_or_sound_is_refused(client, take, status):
    path = begin(client, language="fr")
    assert record(client, path, *take).status_code == status
    assert client.get(path).json()["takes"] == []


def test_a_damaged_manifest_is_named_and_kept_and_spoils_no_other_collection(client):
    damaged, sound = begin(client, language="fr"), begin(client, language="fr")
    manifest = client.folder / client.get(damaged).json()["folder"] / "manifest.jsonl"
    manifest.write_text("{oops", encoding="utf-8")
    errors = {
        f"/v1/collections/{c['id']}": c["error"] for c in client.get("/v1/collections").json()
    }
    assert "manifest.jsonl" in errors[damaged]
    assert errors[sound] is None
    assert record(client, damaged, 0, "Ada").status_code == 400
    assert manifest.read_text(encoding="utf-8") == "{oops"


def test_control_characters_in_prompts_and_names_are_left_out(client):
    path = begin(client, language="fr", prompts=["vé\x02lo"])
    assert record(client, path, 0, "A\x1bda").status_code == 200
    found = client.get(path).json()
    assert (found["prompts"], found["takes"][0]["speaker"]) == (["vélo"], "Ada")
    assert str(client.folder) not in client.get("/v1/collections").text
