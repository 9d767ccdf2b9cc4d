"""Running the pipeline on one row, and measuring what it writes and says."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np

from vivavoce.audio.blocks import joined
from vivavoce.audio.decode import load, resample
from vivavoce.audio.encode import MONO
from vivavoce.audio.noise import load_noise, mix
from vivavoce.cache import MemoryCache
from vivavoce.document import Line, Link, Media, Sentence, Word
from vivavoce.dub.mixing import Mixer
from vivavoce.errors import InputError
from vivavoce.evaluate.metrics.mix import loudness_tally, separation_tally, words_tally
from vivavoce.evaluate.metrics.prosody import (
    MeasuredSpeech,
    delivery_tally,
    rmse_tally,
    stress_tally,
)
from vivavoce.evaluate.metrics.scores import Tally
from vivavoce.evaluate.metrics.text import dub_tally
from vivavoce.evaluate.metrics.timing import pace_tally, speech_spans, timing_tally
from vivavoce.evaluate.results import Output
from vivavoce.formats.corpus import Interval, Row
from vivavoce.jobs.soundtrack import BACKGROUND, TileIndex, Tracks, write_soundtrack
from vivavoce.options import Prosody
from vivavoce.pipeline import Pipeline, Result, Run, Sound
from vivavoce.protocols import RATE, Clip, Floats
from vivavoce.text.concepts import strip_concepts, unmarked
from vivavoce.text.languages import language as facts
from vivavoce.text.marks import make_line, parse_line, plain_text

_BETWEEN_SENTENCES = np.zeros(RATE // 4, np.float32)

noise_in = lru_cache(maxsize=1)(load_noise)


@dataclass(frozen=True, slots=True)
class Setup:
    """How a system is tried."""

    speak: bool = True  # and score the sound
    judge: str | None = None  # the Whisper that listens to it; by default, the system's own
    from_text: bool = False  # translate the correct text
    noise: Path | None = None
    snr_db: float | None = None


@dataclass(frozen=True, slots=True)
class Trial:
    """All that a worker needs to know of one row."""

    row: Row
    setup: Setup
    to: str | None  # None if the row is only transcribed
    person: Row | None  # someone saying its translation

    @property
    def blank(self) -> Output:
        """An empty answer to all that is asked."""
        return Output(
            text=None if self.setup.from_text else "",
            translation="" if self.to else None,
            heard="" if self.to and self.setup.speak else None,
        )


def attempt(pipeline: Pipeline, trial: Trial) -> Output:
    row, setup, to = trial.row, trial.setup, trial.to
    pipeline = pipeline.replace(language=row.language, to=to)
    clean = _source(row, setup)
    source = _noisy(clean, row, setup) if isinstance(clean, Clip) else clean
    named = Media(f"row {row.id}") if isinstance(source, Clip) else None  # for the run's notices
    start = partial(
        Pipeline.start, source=source, speak=setup.speak, media=named, cache=MemoryCache()
    )
    run = start(pipeline)
    results = list(run)
    sentences = [result.sentence for result in results]
    words = [word for sentence in sentences for word in sentence.source.words]
    output = replace(
        trial.blank,
        text=None if setup.from_text else _text(s.source for s in sentences),
        translation=to and _text(s.target for s in sentences if s.target),
        word_times=tuple(Interval(w.start or 0, w.end or 0, w.text) for w in words),
        flags=tuple(dict.fromkeys(flag for s in sentences for flag in s.flags)),
        models=dict(run.document.models),
    )
    speeches = [result.speech for result in results if result.speech]
    if not (to and speeches):
        return output
    tally: Tally = {}
    if to in row.translations:
        parts = ((resample(s.samples, s.rate, RATE), _BETWEEN_SENTENCES) for s in speeches)
        sound = joined(block for part in parts for block in part)
        heard, judge = listen(pipeline, Clip(sound), to, setup.judge, f"row {row.id}'s dub")
        output = replace(output, heard=heard.text, models={**output.models, "judge": judge})
        tally = dub_tally(unmarked(output.translation or ""), plain_text(heard), to)
    if isinstance(source, Clip) and isinstance(clean, Clip):
        tally |= _delivery(clean, results, to)
        tally |= _mix(pipeline, trial, clean.samples, source, results)
    return replace(output, measured=tally | _compared(pipeline, trial, start, to))


def listen(
    pipeline: Pipeline, sound: Sound, language: str, judge: str | None, name: str | None = None
) -> tuple[Line, str]:
    """The words that a Whisper hears, with no pack or glossary to help it, and which one it is."""
    unaided = dict.fromkeys(("to", "pack", "glossary", "phrasebook", "translator", "voice"))
    own = None if pipeline.options.pack else pipeline.options.recognizer
    pipeline = pipeline.replace(
        language=language, recognizer=judge or own, prosody="off", denoise="off", **unaided
    )
    document = pipeline.run(sound, speak=False, media=Media(name))
    words = [replace(w, emphasis=0) for s in document.sentences for w in s.source.words]
    return make_line(words, language), document.models.get("recognizer", "")


def _source(row: Row, setup: Setup) -> Clip | list[Sentence]:
    if setup.from_text:
        if not row.text or not row.language:
            raise InputError("it needs a text, and a language or --from")
        return [Sentence(parse_line(strip_concepts(row.text), row.language), id=1)]
    if row.audio is None:
        raise InputError("it has no audio")
    return Clip(load(row.audio, row.start, row.end))


def _noisy(clip: Clip, row: Row, setup: Setup) -> Clip:
    if setup.noise is None or setup.snr_db is None:
        return clip
    # A row gets the same stretch of noise at every level, and for every system.
    rng, noises = np.random.default_rng(zlib.crc32(row.id.encode())), noise_in(setup.noise)
    return Clip(mix(clip.samples, noises[rng.integers(len(noises))], setup.snr_db, rng))


def _compared(pipeline: Pipeline, trial: Trial, start: Callable[[Pipeline], Run], to: str) -> Tally:
    """Kano's three systems at the voice's own pace, against the marks and against a person."""
    marked, take = parse_line(strip_concepts(trial.row.translations.get(to, "")), to), trial.person
    if not take and not any(word.stressed for word in marked.words):
        return {}

    def spoken(mode: Prosody) -> MeasuredSpeech:
        return _reading(list(start(pipeline.replace(prosody=mode, timing="natural"))), to)

    chosen = pipeline.options.prosody
    modes = reversed(get_args(Prosody)) if take else dict.fromkeys(("off", chosen))
    readings = {mode: spoken(mode) for mode in modes}
    tally = stress_tally(marked, readings[chosen], readings["off"])
    if take and take.audio:
        samples = load(take.audio, take.start, take.end)
        line = make_line([Word(text, start, end) for start, end, text in take.word_times], to)
        if not line.words:
            line, _ = listen(pipeline, Clip(samples), to, trial.setup.judge, str(take.audio))
        person = MeasuredSpeech.of(samples, RATE, line)
        for mode, reading in readings.items():
            tally |= rmse_tally(person, reading, mode)
    return tally


def _text(lines: Iterable[Line]) -> str:
    return "".join(line.text + " " * facts(line.language).spaced for line in lines).strip()


def _reading(results: Sequence[Result], language: str) -> MeasuredSpeech:
    speeches = [result.speech for result in results if result.speech]
    return MeasuredSpeech.joined(
        [MeasuredSpeech.of(s.samples, s.rate, s.line) for s in speeches], language
    )


def _delivery(clip: Clip, results: Sequence[Result], to: str) -> Tally:
    """The pauses, pace and timing of the whole row, so pauses between its sentences count too."""
    sources: list[Word] = []
    targets: list[Word] = []
    links: list[Link] = []
    for sentence, speech in results:
        if speech and sentence.target:
            links += [(len(sources) + i, len(targets) + j) for i, j in sentence.links]
            sources += sentence.source.words
            targets += sentence.target.words
    track = speech_track(results)
    said = MeasuredSpeech.of(
        clip.samples, RATE, make_line(sources, results[0].sentence.source.language)
    )
    spoken = MeasuredSpeech.of(track, RATE, make_line(targets, to))
    return (
        delivery_tally(said, spoken, links)
        | timing_tally(speech_spans(clip.samples, RATE), speech_spans(track, RATE))
        | pace_tally(s.target for s, speech in results if speech and s.target)
    )


def speech_track(results: Iterable[Result]) -> Floats:
    """The dub's speech alone at `RATE`, with each sentence in its place."""
    sounds = [
        (round((sentence.target.start or 0) * RATE), resample(speech.samples, speech.rate, RATE))
        for sentence, speech in results
        if speech and sentence.target
    ]
    track = np.zeros(max(first + len(sound) for first, sound in sounds) + RATE // 4, np.float32)
    for first, sound in sounds:
        track[first : first + len(sound)] += sound
    return track


def _mix(
    pipeline: Pipeline, trial: Trial, clean: Floats, clip: Clip, results: Sequence[Result]
) -> Tally:
    """Of the finished mix. Where noise was added, also of what is left of it and of the voice."""
    options, sound = pipeline.options, (clip.samples, RATE)
    with TemporaryDirectory() as folder:
        tracks, cache = Tracks(Path(folder, "mix.wav"), Path(folder)), MemoryCache()
        mixer = Mixer(sound, options, results, cache)
        write_soundtrack(mixer, tracks, options.loudness, cache, TileIndex())
        dub, stem = load(tracks.mix), load(Path(folder, BACKGROUND))
    tally = loudness_tally(clip.samples[:, None], dub[:, None], RATE, MONO)
    if clean is clip.samples:
        return tally
    sources = [sentence.source for sentence, speech in results if speech]
    spans = [(line.start or 0, line.end or 0) for line in sources]
    language, name = sources[0].language, f"row {trial.row.id}'s background"
    heard, _ = listen(pipeline, Clip(stem), language, trial.setup.judge, name)
    said = unmarked(trial.row.text) or " ".join(map(plain_text, sources))
    tally |= separation_tally(stem, clean, clip.samples - clean, RATE, spans)
    return tally | words_tally(said, plain_text(heard), language)
