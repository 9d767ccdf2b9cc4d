import subprocess
import sys

import pytest

from vivavoce.errors import InputError, OutputError
from vivavoce.formats.pack import Pack, write_part


def train(folder, name="voice", weights="1", **options):
    with write_part(folder, name, {"language": "en"}, editable=["lexicon.tsv"], **options) as part:
        (part / "weights.json").write_text(weights)
        if name == "lexicon":
            (part / "lexicon.tsv").write_text(weights)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_training_replaces_one_part_and_leaves_the_others(tmp_path):
    for name, weights in [("voice", "1"), ("prosody", "2"), ("voice", "3")]:
        train(tmp_path, name, weights)
    pack = Pack.open(tmp_path)
    assert (pack.part("voice") / "weights.json").read_text() == "3"
    assert (pack.part("prosody") / "weights.json").read_text() == "2"
    assert pack.facts("voice") == {"language": "en"}
    assert pack.part("lexicon") is None
    assert len(list(tmp_path.rglob("weights.json"))) == 2


def test_an_interrupted_run_leaves_the_pack_as_it_was(tmp_path):
    train(tmp_path / "old")
    before = contents(tmp_path)
    for name in ("old", "new"):
        with pytest.raises(KeyboardInterrupt), write_part(tmp_path / name, "voice", {}) as part:
            (part / "weights.json").write_text("half")
            raise KeyboardInterrupt
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("voice.1/weights.json", "2", r"weights\.json has changed"),
        ("pack.json", '{"format": 1, "par', "damaged"),
        ("pack.json", '{"format": 99}', "newer"),
    ],
)
def test_a_damaged_or_newer_pack_is_refused_by_name(tmp_path, file, text, message):
    train(tmp_path / "clinic")
    (tmp_path / "clinic" / file).write_text(text)
    with pytest.raises(InputError, match=f"clinic.*{message}"):
        Pack.open(tmp_path / "clinic")


def test_a_pack_cannot_name_files_outside_itself(tmp_path):
    train(tmp_path)
    index = tmp_path / "pack.json"
    index.write_text(index.read_text().replace("voice.1", "../voice.1"))
    with pytest.raises(InputError, match="cannot be read"):
        Pack.open(tmp_path)


def test_an_edited_file_is_accepted_and_replaced_only_by_force(tmp_path):
    train(tmp_path, "lexicon", "1")
    train(tmp_path, "lexicon", "2")
    (tmp_path / "lexicon.tsv").write_text("corrected")
    assert Pack.open(tmp_path).part("lexicon").parent == tmp_path
    with pytest.raises(OutputError, match="--force"):
        train(tmp_path, "lexicon", "3")
    train(tmp_path, "lexicon", "3", force=True)
    assert (tmp_path / "lexicon.tsv").read_text() == "3"


def test_the_draft_of_a_killed_run_is_removed_and_a_live_one_is_not(tmp_path):
    script = (
        "import os, pathlib, sys; from vivavoce.formats.pack import write_part\n"
        "with write_part(pathlib.Path(sys.argv[1]), 'voice', {}): os._exit(9)"
    )
    for next_use in (train, Pack.open):
        subprocess.run([sys.executable, "-c", script, tmp_path], check=False)
        assert list(tmp_path.glob(".draft-*"))
        next_use(tmp_path)
        assert not list(tmp_path.glob(".draft-*"))
    with write_part(tmp_path, "prosody", {}) as part:
        Pack.open(tmp_path)
        assert part.is_dir()
