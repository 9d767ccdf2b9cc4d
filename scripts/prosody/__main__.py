"""Rebuilds the prosody weights that ship, and validates them: python scripts/prosody DATA [SIZE...]

Sizes that are not named keep their weights. It takes about 25 minutes of one core.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from end_to_end import report_pipeline
from hearing import Example, Models, Trainer, in_context
from mapping import fit_mapper, risings
from material import NOISES, variants
from safetensors.numpy import save_file
from takes import emphasis_takes, encoded, plain_takes
from validation import report_hardships, report_hearing

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.models.store import Store
from vivavoce.prosody.shipped import FOLDER, shipped
from vivavoce.prosody.stress import ACOUSTIC
from vivavoce.translation.links import WordLinker


def main(data: Path, sizes: Sequence[str]) -> None:
    teacher = Whisper.load("small")  # Its words and times serve for every size's variants.
    takes, plain = emphasis_takes(data, teacher), list(plain_takes(data, teacher))
    *noises, babble = (load(data / "noise" / "audio" / f"{name}.opus") for name in NOISES)
    others = [*plain, *variants(takes, noises), *variants(plain, noises)]
    real, extra = ([Example.of(take) for take in some] for some in (takes, others))

    save_file(fit_mapper(risings(real), WordLinker.load(Store())), FOLDER / "mapper.safetensors")
    train_stress(ACOUSTIC, *([e.with_states(None) for e in some] for some in (real, extra)))
    for size in sizes:
        whisper = teacher if size == "small" else Whisper.load(size)
        heard = real if whisper is teacher else [*map(Example.of, emphasis_takes(data, whisper))]
        states = encoded(others, whisper)
        models = train_stress(whisper.name, heard, [e.with_states(states[e.take]) for e in extra])
        if whisper is teacher:
            report_hardships(takes, whisper, models, babble)
            report_pipeline(real, whisper.name, models)


def train_stress(name: str, real: Sequence[Example], extra: Sequence[Example]) -> Models:
    scored = [example for example in real if example.take.scored]
    model, left_out = Trainer([*scored, *in_context(scored), *extra]).cross_fit(scored)
    save_file(shipped("stress") | model.tensors(name), FOLDER / "stress.safetensors")
    shipped.cache_clear()
    print(name)
    report_hearing(real, extra, left_out)
    return left_out


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the corpora")
    parser.add_argument("sizes", nargs="*", default=["tiny", "base", "small"])
    main(**vars(parser.parse_args()))
