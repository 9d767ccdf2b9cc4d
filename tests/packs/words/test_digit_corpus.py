from pathlib import Path

import pytest
from recordings import tone

from vivavoce.audio.decode import load
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE


def test_a_second_run_takes_no_recordings_of_another_language_or_kind(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "examples" / "digits")
    from corpus import make_corpus

    for to, kind, length_s in (("es", "whole", 1), ("ja", "whole", 2), ("ja", "spliced", 3)):
        make_corpus(tmp_path, to, 1, lambda *_, s=length_s: tone(s, 200, RATE), kind)
        (row,) = read_corpus(tmp_path)
        assert len(load(row.audio)) / RATE == pytest.approx(length_s + 0.2)
