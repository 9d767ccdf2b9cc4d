import json
from dataclasses import replace
from pathlib import Path

from huggingface_hub import hf_hub_download

from vivavoce.backends.whisper.convert import _alignment_heads
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.models.catalogue import pins


def test_only_mediums_published_heads_get_the_onset_heads():
    """Medium is too slow to run here, so only its list of heads is read."""
    repo = "openai/whisper-medium"
    path = hf_hub_download(repo, "generation_config.json", revision=pins()[repo]["revision"])
    listed = json.loads(Path(path).read_bytes())["alignment_heads"]
    spec = replace(Whisper.load("tiny").spec, decoder_layers=24, heads=16)

    heads = _alignment_heads({"alignment_heads": listed}, spec)
    assert heads[: len(listed)] == listed
    assert [17, 0] in heads[len(listed) :]  # the most exact one
    assert _alignment_heads({"alignment_heads": listed[1:]}, spec) == listed[1:]
