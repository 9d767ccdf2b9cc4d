"""MASTOR's tables: each treatment of noise at each level of it, and correct text for scale."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vivavoce.errors import InputError, ModelError, UnsupportedError
from vivavoce.evaluate.plot import Curves, write_plot
from vivavoce.evaluate.references import References
from vivavoce.evaluate.results import Evaluation, RowResult
from vivavoce.evaluate.run import score_pipeline
from vivavoce.evaluate.trial import Setup, noise_in
from vivavoce.formats.pack import Pack
from vivavoce.jobs.executors import Executor
from vivavoce.pipeline import Pipeline
from vivavoce.progress import Progress, Reporter, silent

CORRECT_TEXT = "correct text"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Sweep:
    conditions: Sequence[str]
    systems: Mapping[str, Mapping[str, Evaluation]]  # by system, then by condition

    @property
    def failed(self) -> list[RowResult]:
        return [o for runs in self.systems.values() for run in runs.values() for o in run.failed]

    def tables(self) -> dict[str, Curves]:
        """The error rate and BLEU, by their labels, where the corpus has their references."""
        tables: dict[str, Curves] = {}
        for name in ("wer", "cer", "bleu"):
            curves = {
                system: {condition: run.scores[name] for condition, run in runs.items()}
                for system, runs in self.systems.items()
                if all(name in run.scores for run in runs.values())
            }
            if curves and not (name == "cer" and tables):
                metric = next(iter(curves.values()))[self.conditions[0]].metric
                tables[metric.title] = curves
        return tables

    def plot(self, path: Path) -> None:
        write_plot(path, self.tables(), self.conditions)

    def to_dict(self, by: str | None = None) -> dict[str, Any]:
        runs = [
            {"system": system, "condition": condition, **run.to_dict(by)}
            for system, runs in self.systems.items()
            for condition, run in runs.items()
        ]
        return {"runs": runs}


def sweep(
    references: References,
    pipeline: Pipeline,
    noise: Path,
    snrs_db: Sequence[float],
    *,
    executor: Executor | None = None,
    report: Reporter = silent,
) -> Sweep:
    """Recognise and translate the rows clean and at each ratio, with each system."""
    if not references.has_audio:
        raise InputError("the corpus has no recordings to add noise to")
    noise_in(noise := noise.absolute())  # A bad folder is refused once, and not by every row.
    clean, levels = Setup(speak=False), sorted(set(snrs_db), reverse=True)
    conditions = {"clean": clean} | {
        f"{snr:g} dB": replace(clean, noise=noise, snr_db=snr) for snr in levels
    }

    def run(system: Pipeline, setup: Setup, task: str) -> Evaluation:
        def named(progress: Progress) -> None:
            report(replace(progress, task=task))

        return score_pipeline(references, system, setup, executor=executor, report=named)

    systems = {
        name: {
            condition: run(pipeline.replace(**options), setup, f"{name}, {condition}")
            for condition, setup in conditions.items()
        }
        for name, options in _systems(pipeline.options.pack)
    }
    rows = references.rows
    if any(map(references.translation, rows)) and all(row.text and row.language for row in rows):
        try:
            correct = run(pipeline, replace(clean, from_text=True), CORRECT_TEXT)
            systems[CORRECT_TEXT] = dict.fromkeys(conditions, correct)
        except (UnsupportedError, ModelError) as error:  # Whisper alone translates no text.
            logger.warning("The correct text is not scored: %s", error)
    return Sweep(list(conditions), systems)


def _systems(folder: Path | None) -> Iterator[tuple[str, dict[str, Any]]]:
    pack = Pack.open(folder) if folder else None
    if pack is None or not pack.part("recognizer"):
        yield from [("baseline", {"denoise": "off"}), ("denoised", {"denoise": "on"})]
        return
    multi_style = pack.facts("recognizer").get("multi_style")
    yield "baseline", {"recognizer": "baseline", "denoise": "off"}
    if multi_style:
        yield "multi-style", {"denoise": "off"}
    yield "CDCN", {"recognizer": "baseline", "denoise": "on"}
    if multi_style:
        yield "both", {"denoise": "on"}
