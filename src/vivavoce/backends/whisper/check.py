"""Converts a Whisper to the fastest form that passes a check on a few probe recordings.

With full padding the model must hear what the probes say. Int8 must agree with float, and the
stand-in padding with the full one. A fast form that fails gives way to a plainer one.
"""

import gc
import logging
import shutil
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from rapidfuzz import fuzz, utils

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.convert import build_graphs
from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.engine import DecodingTask, Whisper
from vivavoce.backends.whisper.graph_network import GraphNetwork
from vivavoce.backends.whisper.network import Network
from vivavoce.backends.whisper.padding import Mask, Padding, denser_paddings, find_sinks
from vivavoce.backends.whisper.search import Hypothesis
from vivavoce.backends.whisper.spec import POSITIONS, Spec
from vivavoce.errors import ModelError
from vivavoce.parallel import ordered_map
from vivavoce.protocols import Floats

log = logging.getLogger(__name__)

PROBES = Path(__file__).with_name("probes")

_SIMILAR = 80  # percent of the letters, for a transcript to count as right
_LISTENS = 1.0  # nats a token by which a text must be likelier with its own sound than another's
# With the usual stand-ins, tiny is 0.13 from full padding and turbo 0.5; the others are nearer.
_TOLERANCE = 0.15
_CHEAP_WIDTH = 512  # Up to base, the float form takes seconds to build and run.


@dataclass(frozen=True, eq=False)
class Probe:
    language: str
    text: str
    samples: Floats


@dataclass(frozen=True, eq=False)
class ProbeResults:
    """What one form of a model makes of the probes, with full padding."""

    probabilities: list[tuple[Floats, Floats]]  # for each probe, see `_probabilities`
    transcripts: list[str]
    understands: bool  # It transcribes a probe rightly.
    listens: bool  # Its probabilities follow the sound, even if it writes another language.
    sinks: Mask


def convert(source: Path, folder: Path, int8: bool = True) -> None:
    build_graphs(source, folder, int8)
    results = _run_probes(folder)
    if int8 and (not results.understands or Spec.load(folder).width <= _CHEAP_WIDTH):
        results = _against_float(source, folder, results)
    if not (results.understands or results.listens):
        raise ModelError(f'it hears "{_probes()[0].text}" as "{results.transcripts[0][:80]}"')
    _choose_padding(folder, results).save(folder)
    gc.collect()  # closes the sessions, since Windows moves no folder that has open files


def agrees_with_graphs(folder: Path, network: Network) -> bool:
    """Whether another form of a converted model hears a probe as its graphs do."""
    fast = Whisper(folder.name, folder, network)
    probe = _probes_for(fast)[-1]
    return _distance(_heard(fast, probe), _heard(_as_graphs(folder), probe)) <= _TOLERANCE


def _as_graphs(folder: Path) -> Whisper:
    return Whisper(folder.name, folder, GraphNetwork(folder))


def _heard(whisper: Whisper, probe: Probe) -> tuple[Floats, Floats]:
    encoding = whisper.encoder.encode(whisper.encoder.features(probe.samples))
    return _probabilities(whisper, encoding, probe)


def _against_float(source: Path, folder: Path, int8: ProbeResults) -> ProbeResults:
    """Replace the int8 graphs by float ones if the two disagree."""
    plain = folder / "float"
    plain.mkdir()
    build_graphs(source, plain, int8=False)
    results = _run_probes(plain)
    gc.collect()
    error = max(map(_distance, int8.probabilities, results.probabilities))
    if error <= _TOLERANCE and int8.understands >= results.understands:
        results = int8
    else:
        log.info("Int8 moves this Whisper's probabilities by %.2f, so it runs in float.", error)
        for path in plain.iterdir():
            path.replace(folder / path.name)
    shutil.rmtree(plain)
    return results


def _choose_padding(folder: Path, full: ProbeResults) -> Padding:
    whisper = _as_graphs(folder)
    encoder = whisper.encoder
    *candidates, whole = encoder.padding, *denser_paddings(full.sinks)

    def agrees(probe: Probe, expected: tuple[Floats, Floats]) -> bool:
        return _distance(_heard(whisper, probe), expected) <= _TOLERANCE

    for padding in candidates:
        encoder.padding = padding
        if all(map(agrees, _probes_for(whisper), full.probabilities)):
            return padding
    return whole


def _run_probes(folder: Path) -> ProbeResults:
    whisper = _as_graphs(folder)
    probes, late = _probes_for(whisper), whisper.spec.encoder_layers - 1

    def encode(probe: Probe) -> Encoding:
        # Padded here, as if it were sound, so that the late layer is returned for all of it.
        features = whisper.encoder.features(probe.samples)
        padding = (0, 2 * POSITIONS - len(features)), (0, 0)
        encoding = whisper.encoder.encode(np.pad(features, padding, constant_values=-99), [late])
        return replace(encoding, frames=len(features) // 2)

    encodings = list(ordered_map(encode, _probes()[: max(2, len(probes))], 2))
    probabilities, transcripts, similarities, gains = [], [], [], []
    for index, probe in enumerate(probes):
        encoding, other = encodings[index], encodings[index - 1]
        best = whisper.decode(encoding, probe.language, [DecodingTask("transcribe")])[0][0]
        transcripts.append(whisper.vocabulary.text(best.tokens).strip())
        similarities.append(
            fuzz.ratio(transcripts[-1], probe.text, processor=utils.default_process)
        )
        probabilities.append(_probabilities(whisper, encoding, probe))
        own, wrong = (_forced(whisper, e, probe).logprobs for e in (encoding, other))
        gains.append(np.mean(own) - np.mean(wrong))
    sinks = np.any([find_sinks(encoding.layers[late]) for encoding in encodings], axis=0)
    understands, listens = max(similarities) >= _SIMILAR, bool(np.max(gains) >= _LISTENS)
    return ProbeResults(probabilities, transcripts, understands, listens, sinks)


def _probabilities(whisper: Whisper, encoding: Encoding, probe: Probe) -> tuple[Floats, Floats]:
    """Of each language, and of each token of the probe's true text."""
    languages = list(whisper.identify(encoding)[0].languages.values())
    return np.exp(languages), np.exp(_forced(whisper, encoding, probe).logprobs)


def _distance(one: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> float:
    """The mean change in the tokens' probabilities, or half that of a language or of the end.

    Those two count by themselves: one decides all the words, and the other whether they repeat.
    """
    languages, tokens = (np.abs(a - b) for a, b in zip(one, other, strict=True))
    return float(np.nan_to_num(np.max([tokens.mean(), languages.max() / 2, tokens[-1] / 2]), nan=1))


def _forced(whisper: Whisper, encoding: Encoding, probe: Probe) -> Hypothesis:
    """Teacher forcing: the probe's text, with the probabilities that the model gives it."""
    tokens = [*whisper.vocabulary.tokens(f" {probe.text}"), -1]

    def force(so_far: Sequence[int], scores: Floats) -> None:
        scores[:] = -np.inf
        scores[tokens[len(so_far)]] = 0

    task = DecodingTask("transcribe", bias=force)
    return whisper.decode(encoding, probe.language, [task])[0][0]


def _probes_for(whisper: Whisper) -> list[Probe]:
    return _probes() if whisper.spec.multilingual else _probes()[:1]  # English is first.


@cache
def _probes() -> list[Probe]:
    table = tomllib.loads((PROBES / "probes.toml").read_text(encoding="utf-8"))
    return [Probe(code, row["text"], load(PROBES / f"{code}.opus")) for code, row in table.items()]
