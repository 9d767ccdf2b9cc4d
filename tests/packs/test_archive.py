import json
import zipfile

import pytest
from typer.testing import CliRunner

from vivavoce.cli.train import app
from vivavoce.errors import InputError
from vivavoce.formats.pack import Pack
from vivavoce.packs.words.train.voice import train_voice


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("folder", ["", "My collection/"])
def test_a_collections_zip_trains_also_when_its_folder_was_zipped(data, tmp_path, folder):
    sounds = {f"audio/{n}.flac": data / "digits" / "audio" / f"1_theo_{n}.flac" for n in range(3)}
    rows = [json.dumps({"audio": name, "language": "en", "text": "one"}) for name in sounds]
    files = {folder + name: path.read_bytes() for name, path in sounds.items()}
    files |= {f"{folder}manifest.jsonl": "\n".join(rows), "__MACOSX/manifest.jsonl": "\0"}
    train_voice(zipped(tmp_path / "Collection.ZIP", files), tmp_path / "pack")
    assert Pack.open(tmp_path / "pack").facts("voice")["recordings"] == 3


@pytest.mark.parametrize(
    "command", [command.callback.__name__ for command in app.registered_commands]
)
def test_every_command_reads_the_manifest_and_names_the_zip(tmp_path, command):
    path = zipped(tmp_path / "c.zip", {"manifest.jsonl": '{"id": "a", "start": "soon"}'})
    result = CliRunner().invoke(app, [command, str(path), "-o", str(tmp_path / "pack")])
    assert f"{path / 'manifest.jsonl'} cannot be used" in str(result.exception)


def test_a_damaged_zip_and_one_without_a_corpus_are_refused(tmp_path):
    path = zipped(tmp_path / "c.zip", {"notes.txt": "hello"})
    with pytest.raises(InputError, match=r"c\.zip holds no manifest"):
        train_voice(path, tmp_path / "pack")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"cannot unpack .*c\.zip"):
        train_voice(path, tmp_path / "pack")
