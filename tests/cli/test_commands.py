"""The installed command, run as a person runs it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
from recordings import write_wav

from vivavoce.cli.options import seconds

(EXAMPLE,) = (Path(__file__).parents[2] / "examples").glob("*.opus")


def vivavoce(*arguments, cwd=None, **variables):
    command = [sys.executable, "-m", "vivavoce", *map(str, arguments)]
    environment = os.environ | variables
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, env=environment)
    assert "Traceback" not in done.stderr
    return done


def test_translate_writes_three_files_and_tells_of_each_input(tmp_path):
    odd = "-l'été [bold] 2.opus"
    shutil.copy(EXAMPLE, tmp_path / odd)
    write_wav(tmp_path / "hush.wav", np.zeros(32000))
    (tmp_path / "notes.wav").write_text("not a recording")
    done = vivavoce("translate", "--to", "en", "--", "notes.wav", odd, "hush.wav", cwd=tmp_path)
    assert done.returncode == 1
    assert "notes.wav" in done.stderr
    assert "hush.wav: no speech" in done.stdout
    stem = tmp_path / "-l'été [bold] 2.en"
    (sentence,) = json.loads(Path(f"{stem}.json").read_bytes())["sentences"]
    assert "*" in sentence["target"]["text"]
    assert sentence["target"]["text"] in done.stdout
    assert f"{stem.name}.wav" in done.stdout
    assert "<i>" in Path(f"{stem}.srt").read_text("utf-8")
    assert not list(tmp_path.glob("notes.en.*"))


def test_transcribe_writes_no_translation(tmp_path):
    assert vivavoce("transcribe", EXAMPLE, "-o", tmp_path, "--recognizer", "base").returncode == 0
    document = json.loads((tmp_path / f"{EXAMPLE.stem}.json").read_bytes())
    assert document["models"] == {"recognizer": "whisper-base"}
    assert document["sentences"][0]["target"] is None


def test_offline_without_models_says_how_to_get_them(tmp_path):
    arguments = "translate", EXAMPLE, "--to", "en", "--offline", "-o", tmp_path / "out"
    done = vivavoce(*arguments, VIVAVOCE_MODELS=str(tmp_path))
    assert done.returncode == 1
    assert "vivavoce models fetch" in done.stderr


def test_a_model_is_fetched_listed_and_removed(tmp_path):
    def models(*arguments):
        return vivavoce("models", *arguments, VIVAVOCE_MODELS=str(tmp_path)).stdout

    assert "whisper-tiny" in models("fetch", "--recognizer", "tiny")
    assert "whisper-tiny" in models("list", "--cached")
    assert "Removed whisper-tiny" in models("remove", "whisper-tiny")
    left = (path for path in tmp_path.rglob("*") if path.is_file() and "whisper" in str(path))
    assert sum(path.stat().st_size for path in left) < 1000


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_does_not_wait_for_a_download(tmp_path):
    program = """
import os, signal, time
from vivavoce.cli.main import main
from vivavoce.models import hub
signal.signal(signal.SIGINT, signal.default_int_handler)
hub.download = lambda *_: (os.kill(os.getpid(), signal.SIGINT), time.sleep(600))  # a slow mock
main()
"""
    command = [sys.executable, "-c", program, "transcribe", EXAMPLE, "-o", tmp_path]
    environment = os.environ | {"VIVAVOCE_MODELS": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert (done.returncode, done.stderr.strip()) == (130, "Interrupted; the same command resumes.")


def test_help_loads_none_of_the_pipeline():
    program = "import sys, vivavoce.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"numpy", "av", "onnxruntime", "pydantic", "fastapi", "rich"} & set(loaded.split())


def test_times_are_read_as_people_type_them():
    assert [*map(seconds, ["90", "1:30", "0:01:30.5", "00:01:30,5"])] == [90, 90, 90.5, 90.5]
    for nonsense in ("soon", "-3", "nan", "1:2:3:4", ""):
        with pytest.raises(typer.BadParameter):
            seconds(nonsense)


def test_a_missing_extra_names_its_install_command(tmp_path):
    program = "import sys; sys.modules['numba'] = None; from vivavoce.cli.main import main; main()"
    command = [sys.executable, "-c", program, "train", "recognizer", "corpus.jsonl", "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert 'pip install ".[packs]"' in done.stderr


def test_an_output_that_is_named_like_a_file_is_refused(tmp_path):
    done = vivavoce("translate", EXAMPLE, "--to", "en", "-o", "result.mp4", cwd=tmp_path)
    assert done.returncode == 2
    assert "result.mp4 looks like a file" in done.stderr
    assert not list(tmp_path.iterdir())


def test_render_asks_for_the_document():
    assert "give the .json file" in vivavoce("render", EXAMPLE).stderr
