import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["VIVAVOCE_QUALITY"] = "fast"  # Whisper medium is too slow for most tests.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real speech and text corpora, which is not part of the repository."""
    folder = Path(os.environ.get("VIVAVOCE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the real speech corpora: set VIVAVOCE_DATA to their folder")
    return folder
