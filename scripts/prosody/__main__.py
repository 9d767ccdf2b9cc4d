"""Rebuilds the prosody weights that ship, and validates them: python scripts/prosody DATA [SIZE...]

Sizes that are not named keep their weights. All of them take about half an hour of one core.
"""

import argparse
import pickle
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from end_to_end import Speaking
from hearing import Example, Trainer
from mapping import fit_mapper, parallel_links, risings
from material import States, encoded, variants
from safetensors.numpy import save_file
from takes import Take, emphasis_takes, plain_takes, scored_takes
from validation import report_hearing

from vivavoce.backends.whisper.engine import Whisper
from vivavoce.models.store import Store
from vivavoce.prosody.cues import measure_cues
from vivavoce.prosody.shipped import FOLDER, shipped
from vivavoce.prosody.stress import ACOUSTIC
from vivavoce.translation.links import WordLinker

whisper = cache(Whisper.load)


def main(data: Path, sizes: Sequence[str], cache: Path, speak: bool) -> None:
    def kept(name: str, make: Callable[[], Any]) -> Any:
        path = cache / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    # Small's words and times serve to train every size.
    real = kept("emphasis", lambda: list(emphasis_takes(data, whisper("small"))))
    plain = kept("plain", lambda: list(plain_takes(data, whisper("small"))))
    others = kept("variants", lambda: list(variants([*real, *plain], data)))
    takes = [take for take in (*real, *plain, *others) if take.spellings]
    cues = kept("cues", lambda: {t.key: measure_cues(t.clip, t.heard.words) for t in takes})
    examples = [Example(take, cues[take.key]) for take in takes]

    rising = risings([e for e in examples if e.take.sentence and not e.take.changes])
    links = kept("links", lambda: parallel_links(rising, WordLinker.load(Store())))
    save_file(fit_mapper(rising, links), FOLDER / "mapper.safetensors")
    speaking = Speaking(data, rising, links) if speak else None
    for size in sizes:
        name, heard = ACOUSTIC, examples
        if size != ACOUSTIC:
            name, states = f"whisper-{size}", kept(size, partial(_states, takes, size))
            heard = [replace(example, states=states[example.take.key]) for example in examples]
        model, left_out = Trainer(heard).cross_fit()
        save_file(shipped("stress") | model.tensors(name), FOLDER / "stress.safetensors")
        shipped.cache_clear()
        print(name)
        report_hearing(heard, left_out)
        if speaking:
            speaking.report(heard, name, left_out)
        if size == "medium":  # The default for most languages must hold with its own times too.
            own = kept("medium-words", lambda: list(scored_takes(data, whisper("medium"))))
            print(name, "on its own words")
            heard = [Example(t, measure_cues(t.clip, t.heard.words), states) for t, states in own]
            report_hearing(heard, left_out)


def _states(takes: Sequence[Take], size: str) -> States:
    return encoded(takes, whisper(size).encoder, whisper(size).spec.tapped_layers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the corpora")
    parser.add_argument("sizes", nargs="*", default=[ACOUSTIC, "tiny", "base", "small", "medium"])
    parser.add_argument("--cache", type=Path, help="a folder that keeps takes and states")
    parser.add_argument("--speak", action="store_true", help="also measure the English speech")
    settings = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(settings.data, settings.sizes, settings.cache or Path(scratch), settings.speak)
