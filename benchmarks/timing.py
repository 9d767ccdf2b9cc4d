"""How well an English dub keeps time, measured in its sound.

    python benchmarks/timing.py CORPORA [--sets dialogue fast dubbing] [--judge small] [--listen]

Sentences have the corpora's own words and translations. With --listen, Whisper gives them instead.
With --judge, that Whisper transcribes the dub, for its WER against `--timing natural`.
"""

import argparse
from pathlib import Path

import numpy as np
from scenes import scenes

from vivavoce.document import Flag
from vivavoce.evaluate.metrics.scores import summarize
from vivavoce.evaluate.metrics.text import WER, errors
from vivavoce.evaluate.metrics.timing import pace_tally, speech_spans, timing_tally
from vivavoce.evaluate.trial import listen, speech_track
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE, Clip
from vivavoce.text.marks import plain_text


def measure(scene, pipeline, settings):
    if settings.listen:
        language = scene.document.sentences[0].source.language
        results = list(pipeline.replace(language=language).start((scene.speech, RATE)))
    else:
        results = list(pipeline.dub(pipeline.revise(scene.document, {})))
    dub, targets = (
        speech_track(results),
        [sentence.target for sentence, speech in results if speech],
    )
    tally = timing_tally(speech_spans(scene.speech, RATE), speech_spans(dub, RATE))
    if settings.judge:
        heard, _ = listen(pipeline, Clip(dub), "en", settings.judge)
        tally[WER] = errors(" ".join(map(plain_text, targets)), plain_text(heard), "en")
    return tally | pace_tally(targets), [Flag.OVERRUN in s.flags for s, _ in results]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--sets", nargs="+", default=["dialogue", "fast", "dubbing"])
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--scenes", type=int, default=6)
    parser.add_argument("--judge")
    parser.add_argument("--listen", action="store_true")
    settings = parser.parse_args()
    pipeline = Pipeline(to="en", quality="fast")
    for name in settings.sets:
        chosen = list(scenes(settings.corpora, name, settings.split, settings.scenes))
        for timing in ["synced", "natural"] if settings.judge else ["synced"]:
            timed = pipeline.replace(timing=timing)
            tallies, late = zip(*(measure(scene, timed, settings) for scene in chosen), strict=True)
            late = np.concatenate(late)
            print(f"{name}, {timing}: {len(late)} sentences, of which {late.sum()} overrun")
            for score in summarize(tallies).values():
                count = sum(tally[score.metric][1] for tally in tallies)
                print(f"  {score.metric.title}: {score.value:.3g} of {count:.0f}", flush=True)


if __name__ == "__main__":
    main()
