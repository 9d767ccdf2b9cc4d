import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

# Whisper medium is too slow for most tests. This is read when vivavoce is imported.
os.environ["VIVAVOCE_QUALITY"] = "fast"

from vivavoce import Pipeline
from vivavoce.audio.encode import write_audio
from vivavoce.document import Profile, Speaker
from vivavoce.prosody.transfer import style
from vivavoce.text.marks import make_line, parse_line

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


DATA = Path(os.environ.get("VIVAVOCE_DATA", Path(__file__).parents[2] / "shared" / "data"))
VOICES = {"en": "en_US-john-medium", "fr": "ff_siwis"}
STRESS = Profile(stretch=(np.log(1.6),), gain_db=(6.0,), pitch_st=(5.0,))


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that is skipped")


def pytest_report_header():
    found = "" if DATA.is_dir() else " (absent, so the tests on human speech are deselected)"
    return f"corpora: {DATA}{found}"


def pytest_collection_modifyitems(config, items):
    """The corpora are not part of the repository. Naming a folder makes them a must."""
    if DATA.is_dir():
        return
    if "VIVAVOCE_DATA" in os.environ:
        raise pytest.UsageError(f"VIVAVOCE_DATA names {DATA}, which is no folder")
    config.hook.pytest_deselected(items=[item for item in items if "data" in item.fixturenames])
    items[:] = [item for item in items if "data" not in item.fixturenames]


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")  # A worker has none.
    if reporter and reporter.stats.get("skipped") and session.config.getoption("no_skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data():
    """The folder of real speech and text corpora."""
    return DATA


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """Gives a file of synthetic speech, in which *marked* words are stressed strongly."""
    pipeline, folder = Pipeline(), tmp_path_factory.mktemp("synthetic")

    @cache
    def say(text, language):
        words = style(parse_line(text, language)).words  # A real stress flattens what follows.
        line = make_line([replace(w, profile=STRESS) if w.stressed else w for w in words], language)
        speech = pipeline.voice(language, Speaker(voice=VOICES[language])).speak(line)
        path = folder / f"{language}{say.cache_info().currsize}.flac"
        write_audio(path, np.pad(speech.samples, speech.rate // 4), speech.rate)
        return path

    return say
