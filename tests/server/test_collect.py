import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from vivavoce.audio.decode import load
from vivavoce.audio.encode import audio_bytes
from vivavoce.formats.corpus import read_corpus
from vivavoce.formats.table import write_workbook
from vivavoce.protocols import RATE
from vivavoce.text.marks import strip_marks


def begin(client, **plan):
    answer = client.post("/v1/collections", json={"name": "a", "prompts": ["oui", "non"]} | plan)
    return f"/v1/collections/{answer.json()['id']}"


def record(client, path, prompt, speaker, seconds=1, level=0.1, **fields):
    sound = audio_bytes(level * np.sin(np.arange(seconds * RATE, dtype=np.float32) / 9), RATE)
    fields |= {"prompt": prompt, "speaker": speaker}
    return client.post(f"{path}/takes", files={"file": ("take.wav", sound)}, data=fields)


def corpus(client, path):
    """Each row's speaker, text and length in seconds, which tells the takes apart."""
    folder = client.folder / client.get(path).json()["folder"]
    return [(row.speaker, row.text, len(load(row.audio)) / RATE) for row in read_corpus(folder)]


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


def test_a_replaced_take_is_a_spare_that_can_be_used_again(client):
    path = begin(client, language="fr")
    good, slip = (record(client, path, 0, "Ada", seconds).json() for seconds in (4, 1))
    assert client.get(path).json()["spares"] == [good]
    names = zipfile.ZipFile(io.BytesIO(client.get(f"{path}/zip").content)).namelist()
    assert names == ["manifest.jsonl", f"audio/{slip['id']}.wav"]

    client.patch(f"{path}/takes/{good['id']}", json={"used": True})
    assert corpus(client, path) == [("Ada", "oui", 4)]
    client.delete(f"{path}/takes/{good['id']}")
    assert corpus(client, path) == [("Ada", "oui", 1)]
    assert client.get(f"{path}/takes/{good['id']}").status_code == 404
    client.delete(f"{path}/takes/{slip['id']}")
    assert client.get(path).json()["error"] is None
    assert record(client, path, 0, "Ada").is_success


def test_a_take_that_arrives_again_is_kept_once_and_replaces_no_later_one(client):
    path = begin(client, language="fr")
    record(client, path, 0, "Ada", 1, take="a" * 16)
    record(client, path, 0, "Ada", 2)
    assert record(client, path, 0, "Ada", 1, take="a" * 16).is_success
    assert corpus(client, path) == [("Ada", "oui", 2)]
    assert len(client.get(path).json()["spares"]) == 1


def test_a_take_under_the_wrong_name_is_moved_and_the_right_one_comes_back(client):
    path = begin(client, language="fr")
    record(client, path, 0, "Ana Li", 1)
    wrong = record(client, path, 0, " ana  LI", 2).json()
    assert wrong["speaker"] == "Ana Li"
    client.patch(f"{path}/takes/{wrong['id']}", json={"speaker": "Bo", "prompt": 1})
    assert sorted(corpus(client, path)) == [("Ana Li", "oui", 1), ("Bo", "non", 2)]
    assert client.patch(f"{path}/takes/{wrong['id']}", json={"prompt": 2}).status_code == 404

    client.patch(f"{path}/speakers", json={"speaker": "Bo", "name": "BO"})
    client.delete(f"{path}/speakers", params={"speaker": "Ana Li"})
    assert corpus(client, path) == [("BO", "non", 2)]
    folder = client.folder / client.get(path).json()["folder"]
    assert len(list(folder.glob("audio/*"))) == 1


def test_a_collection_of_the_last_release_opens_whole_and_its_speakers_merge(serving, tmp_path):
    """Commit f5d2efc stored the sample. Its takes are tones of 10, 20, 30 and 40 ms."""
    shutil.copytree(Path(__file__).with_name("samples") / "collections", tmp_path / "collections")
    with serving(tmp_path) as client:
        [found] = client.get("/v1/collections").json()
        assert found["language_name"] == "Mbosi"
        assert found["prompts"] == ["Le *vélo*", "Bonjour", "Merci"]
        takes = [(take["speaker"], take["prompt"]) for take in found["takes"]]
        assert takes == [("Ana", 0), ("ana", 0), ("ana", 2), ("Bo", 1)]

        client.folder, path = tmp_path, f"/v1/collections/{found['id']}"
        client.patch(f"{path}/speakers", json={"speaker": "ana", "name": "Ana"})
        assert corpus(client, path) == [("Ana", "", 0.01), ("Ana", "", 0.03), ("Bo", "", 0.04)]
        [spare] = client.get(path).json()["spares"]
        assert client.get(f"{path}/takes/{spare['id']}").is_success


@pytest.mark.parametrize(
    ("typed", "tag"),
    [
        *[("Wolof", "wo"), ("zulu", "zu"), ("Mbosi", "mdw"), ("Toki Pona", "tok"), ("tok", "tok")],
        *[("Swahili", "sw"), ("Dari", "fa-AF"), ("en", "en"), ("ga", "ga"), ("pt_br", "pt-BR")],
    ],
)
def test_a_language_is_known_by_its_name_or_its_code(client, typed, tag):
    path = begin(client, language=typed)
    assert client.get(path).json()["language"] == tag
    assert record(client, path, 0, "Ada").is_success
    assert corpus(client, path)


@pytest.mark.parametrize(
    ("typed", "choices"),
    [("Dan", "da dnj"), ("Ga", "ga gaa"), ("Ainu", "aib ain"), ("Mboshi", "mdw")],
)
def test_a_name_that_is_shared_or_spelled_otherwise_gets_a_choice(client, typed, choices):
    plan = {"name": "a", "prompts": ["a"], "language": typed}
    message = client.post("/v1/collections", json=plan).json()["error"]["message"]
    offered = client.get("/v1/collections/languages", params={"name": typed}).json()
    for tag, match in zip(choices.split(), offered, strict=False):
        assert f"{tag} for {match['name']}" in message


def prompts_in(client, name, data):
    return client.post("/v1/collections/prompts", files={"file": (name, data)}).json()


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("typed.txt", 'Il a dit "déjà".\n\n Oui, merci. \n', "utf-8"),
        ("from a PDF", 'Il a dit "dé\x02jà".\nOui, merci.', "utf-8"),
        ("excel.txt", '"Il a dit ""déjà""."\r\n"Oui, merci."\r\n', "utf-16"),
        ("pasted", '"Il a dit\n""déjà""."\nOui, merci.', "utf-8"),
        ("numbered", '1\tIl a dit "déjà".\n2\tOui, merci.', "utf-8"),
        ("excel.csv", '"Il a dit ""déjà""."\r\n"Oui, merci."\r\n', "utf-8-sig"),
        ("two.csv", 'Note;Prompt\na;"Il a dit ""déjà""."\nb;Oui, merci.\n', "utf-8"),
    ],
)
def test_prompts_are_read_as_they_were_written(client, name, text, encoding):
    assert prompts_in(client, name, text.encode(encoding)) == ['Il a dit "déjà".', "Oui, merci."]


def test_a_persons_quotation_marks_stay_and_two_columns_need_a_heading(client, tmp_path):
    assert prompts_in(client, "a.txt", b'"Hello."\n"No," I said.') == ['"Hello."', '"No," I said.']
    write_workbook(tmp_path / "a.xlsx", [["oui", "yes"], ["non", "no"]], [9, 9])
    answer = prompts_in(client, "a.xlsx", (tmp_path / "a.xlsx").read_bytes())
    assert 'the heading "prompt"' in answer["error"]["message"]


@pytest.mark.parametrize("prompt", ["Tapez *", "*", "5*3 font 15", "Tapez * puis *21#"])
def test_a_lone_asterisk_is_a_character(client, prompt):
    path = begin(client, language="fr", prompts=[prompt])
    record(client, path, 0, "Ada")
    assert client.get(path).json()["prompts"] == [prompt]
    assert strip_marks(corpus(client, path)[0][1]) == prompt
