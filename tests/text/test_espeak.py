"""espeak-ng in the folders that people install it in. Each run needs a process of its own."""

import os
import shutil
import subprocess
import sys

import pytest

from vivavoce.text.pronunciation.espeak import installed_files

SPEAK = """
from vivavoce.backends.espeak.engine import Espeak
from vivavoce.errors import ModelError
from vivavoce.text.pronunciation.espeak import installed_files
from vivavoce.text.words import split_words
try:
    plan = Espeak("espeak", "fr").read(split_words("oui", "fr"))
    print(ascii([phone.symbol for phone in plan.phones]), plan.frames.sum() > 20)
except ModelError as error:
    print(ascii(error))
"""


def installed_in(folder):
    unused = shutil.ignore_patterns("hebrew", "tashkeel_*", "*.onnx", "[!ef]*_dict", "train")
    return shutil.copytree(installed_files()[0].parent, folder / "piper", ignore=unused)


def speak(package):
    paths = os.pathsep.join([str(package.parent), *filter(None, sys.path)])
    done = subprocess.run(
        [sys.executable, "-c", SPEAK], env=os.environ | {"PYTHONPATH": paths}, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


@pytest.mark.parametrize("name", ["José 王", "Пользователь" * 10])
def test_it_speaks_from_a_folder_of_any_name(tmp_path, name):
    assert speak(installed_in(tmp_path / name)) == f"{list('wˈi.')!a} True"


def test_missing_data_is_an_error_and_does_not_end_the_process(tmp_path):
    package = installed_in(tmp_path)
    (package / "espeak-ng-data" / "phontab").unlink()
    assert "espeak-ng cannot read its data" in speak(package)
