"""Train a voice: one Gaussian over vocoder parameters for each state of each word."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from vivavoce.audio.features import with_deltas
from vivavoce.audio.noise import active_power
from vivavoce.errors import OptionError
from vivavoce.formats.pack import check_writable, write_part
from vivavoce.models.runtime import usable_cores
from vivavoce.packs.archive import accepts_zip
from vivavoce.packs.corpus import Corpus
from vivavoce.packs.words.acoustic.baum_welch import TrainingUtterance, from_paths
from vivavoce.packs.words.acoustic.context import ContextEffects, WordContext, contexts
from vivavoce.packs.words.acoustic.durations import align_states
from vivavoce.packs.words.acoustic.state_prosody import pauses_after
from vivavoce.packs.words.acoustic.word_models import HOP_S, Visit, WordModels
from vivavoce.packs.words.storage import write_models
from vivavoce.packs.words.train.aligner import Aligner, check_states, example
from vivavoce.packs.words.train.takes import (
    WordTake,
    check_examples,
    read_takes,
    seconds,
    vocabulary_of,
)
from vivavoce.packs.words.vocoder import PITCH, SHAPE, analyse
from vivavoce.parallel import ordered_map
from vivavoce.progress import Progress, Reporter, silent
from vivavoce.protocols import Floats

STATES = 32
"""Twice a recogniser's: with fewer, a stop's closure and burst are smeared together."""

_LEVEL_DB = -22  # below full scale, like the other voices
_VARIANCE_FLOOR = 0.01
_MOST_SPREAD = 1.6
_GAP_S = 0.08  # at least, between words; run together, a vocoder's words are misheard


@dataclass(frozen=True, slots=True)
class VoiceSummary:
    language: str
    speaker: str | None
    words: int
    recordings: int
    seconds: float


@accepts_zip
def train_voice(
    path: Path,
    pack: Path,
    *,
    to: str | None = None,
    language: str | None = None,
    speaker: str | None = None,
    states: int = STATES,
    report: Reporter = silent,
) -> VoiceSummary:
    """Train a voice on the spoken translations into `to`, or else on the rows' own recordings.

    A voice is one person's: `speaker`, or whoever has the most rows.
    """
    check_states(states)
    check_writable(pack)
    corpus = Corpus.read(path)
    target = bool(to) and any(row.target_audio for row in corpus.rows)
    language = corpus.target(to) if target else corpus.keep_language(to or language)
    speaker = _keep_speaker(corpus, speaker)
    takes = read_takes(corpus, language, report, target=target)
    check_examples(corpus, takes)
    corpus.check()

    vocabulary = vocabulary_of(takes, language)
    norms = Aligner.fit(takes, vocabulary, states).norms
    models, heard = norms.models, [example(take, vocabulary) for take in takes]
    sounds = [replace(e, frames=p) for e, p in zip(heard, _parameters(takes, report), strict=True)]
    lines = [align_states(models, e.frames, models.align(e.frames, e.words)) for e in heard]
    paths = [models.paths(visits, len(e.frames)) for visits, e in zip(lines, heard, strict=True)]
    mixtures = from_paths(models.sizes, sounds, paths, _VARIANCE_FLOOR).mixtures
    voice = replace(models, mixtures=mixtures)
    residuals = map(partial(_residuals, voice), takes, sounds, lines)
    context = ContextEffects.fit(chain.from_iterable(residuals))
    arrays = {
        **norms.arrays("clean"),
        **mixtures.arrays("vocoder"),
        **context.arrays("vocoder.context"),
        "global_variance": _global_variance(voice, context, sounds, lines),
        "gap_s": _gap_s(lines),
    }
    summary = VoiceSummary(
        language, speaker, len(vocabulary.words), len(takes), round(seconds(takes), 1)
    )
    with write_part(pack, "voice", asdict(summary)) as part:
        write_models(part, vocabulary, arrays)
    return summary


def _keep_speaker(corpus: Corpus, speaker: str | None) -> str | None:
    counts = Counter(row.speaker for row in corpus.rows)
    if speaker and speaker not in counts:
        named = ", ".join(sorted(filter(None, counts))) or "no names"
        raise OptionError(f"{corpus.path} has no speaker {speaker!r}; it has {named}")
    speaker = speaker or counts.most_common(1)[0][0]
    corpus.rows = [row for row in corpus.rows if row.speaker == speaker]
    return speaker


def _parameters(takes: Sequence[WordTake], report: Reporter) -> list[Floats]:
    """Each take at one level, with deltas. One with no pitch at all gets the speaker's usual."""

    def analysed(take: WordTake) -> Floats:
        gain = 10 ** (_LEVEL_DB / 20) / max(active_power(take.samples), 1e-12) ** 0.5
        return analyse(gain * take.samples)

    found = []
    for parameters in ordered_map(analysed, takes, usable_cores()):
        found.append(parameters)
        report(Progress("Analysing the voice", len(found), len(takes)))
    tones = np.concatenate([parameters[:, PITCH] for parameters in found])
    usual = 0.0 if np.isnan(tones).all() else float(np.nanmedian(tones))
    return [with_deltas(np.nan_to_num(parameters, nan=usual)) for parameters in found]


def _contexts(visits: Sequence[Visit]) -> list[WordContext]:
    return contexts([visit.model for visit in visits], pauses_after(visits))


def _residuals(
    voice: WordModels, take: WordTake, sound: TrainingUtterance, visits: Sequence[Visit]
) -> Iterator[tuple[WordContext, Floats]]:
    """How far each neutral word's states are from the voice's means, without the deltas."""
    width = sound.frames.shape[1] // 3
    for word, visit, context in zip(take.words, visits, _contexts(visits), strict=False):
        if len(visits) > 1 and not word.stressed:
            sums = np.add.reduceat(sound.frames[: visit.edges[-1], :width], visit.edges[:-1])
            means = voice.mixtures.means[0, voice.states(visit.model), :width]
            yield context, (sums / visit.durations[:, None] - means).astype(np.float32)


def _global_variance(
    voice: WordModels,
    effects: ContextEffects,
    sounds: Sequence[TrainingUtterance],
    lines: Sequence[Sequence[Visit]],
) -> Floats:
    """Each cepstrum's mean, and how much more it varies in the recordings than in the models."""
    real, modelled = [], []
    for sound, visits in zip(sounds, lines, strict=True):
        width = sound.frames.shape[1] // 3
        for visit, context in zip(visits, _contexts(visits), strict=True):
            means = voice.mixtures.means[0, voice.states(visit.model), :width] + effects(context)
            modelled.append(np.repeat(means[:, SHAPE], visit.durations, axis=0))
            real.append(sound.frames[visit.frames, SHAPE])
    cepstra = np.concatenate(real)
    ratios = cepstra.std(axis=0) / (np.concatenate(modelled).std(axis=0) + 1e-6)
    return np.array([cepstra.mean(axis=0), ratios.clip(1, _MOST_SPREAD)])


def _gap_s(lines: Sequence[Sequence[Visit]]) -> Floats:
    gaps = [b.frames.start - a.frames.stop for visits in lines for a, b in pairwise(visits)]
    return np.array([max(np.median(gaps or 0) * HOP_S, _GAP_S)], np.float32)
