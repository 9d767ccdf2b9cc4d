"""The processor time that prosody adds to a translation: python benchmarks/prosody_cost.py DATA"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from vivavoce.audio.decode import load
from vivavoce.formats.corpus import read_corpus
from vivavoce.models.store import Store
from vivavoce.pipeline import Pipeline, Turn
from vivavoce.prosody.meter import Meter
from vivavoce.prosody.transfer import carry
from vivavoce.protocols import Clip
from vivavoce.translation.links import WordLinker


def timed(work: Callable[[], object]) -> tuple[float, object]:
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def main(data: Path) -> None:
    loading, linker = timed(lambda: WordLinker.load(Store()))
    print(f"loading the linker, with its imports: {loading:.2f} s")
    rows = [row for row in read_corpus(data / "emphasis") if row.language == "fr"][:24]
    clips = [Clip(load(row.audio)) for row in rows]
    pipeline = Pipeline(to="en", language="fr")
    pipeline.run(clips[0])
    whole, documents = timed(lambda: [pipeline.run(clip) for clip in clips])
    heard = [utterance for clip in clips for utterance in pipeline.recognize(clip).windows]
    sentences = [sentence for document in documents for sentence in document.sentences]
    meter, off = Meter(), pipeline.replace(prosody="off")
    speaking = [timed(lambda p=p: [p.run(Turn((u,))) for u in heard])[0] for p in (pipeline, off)]
    costs = {
        "hearing": timed(lambda: list(map(meter.measure, heard)))[0],
        "linking": timed(lambda: linker.link([(s.source, s.target) for s in sentences]))[0],
        "moving and mapping": timed(lambda: list(map(carry, sentences)))[0],
        "speaking, over --prosody off": speaking[0] - speaking[1],
    }
    seconds = sum(clip.duration for clip in clips)
    for name, cost in (costs | {"all prosody": sum(costs.values())}).items():
        print(f"{name}: {1000 * cost / seconds:.1f} ms a second, {cost / whole:.1%} of the whole")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
