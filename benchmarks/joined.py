"""Long recordings made by joining a corpus's clips, and what the recogniser hears in them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from rapidfuzz.distance import Levenshtein

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.backends.whisper.timing import silences
from vivavoce.listen.diarization import Diarizer, speaker_turns
from vivavoce.listen.segmentation import Segmenter, chunks
from vivavoce.listen.windows import speech_windows
from vivavoce.models.store import Store
from vivavoce.protocols import RATE, Clip, RecognitionHints
from vivavoce.text.punctuation import Event, written_events
from vivavoce.text.words import bare

whisper = cache(Whisper.load)


@dataclass(frozen=True)
class Joined:
    samples: np.ndarray
    spans: list[tuple[float, float]]  # of each clip


def trimmed(samples):
    """Without the silence at its ends, so that the gaps are all the pause between clips."""
    windows = list(speech_windows([samples]))
    if not windows:
        return samples
    clip = Clip(samples).between(windows[0].start, windows[-1].end)
    quiet = silences(clip)
    start = next((end for begin, end in quiet if begin == 0), 0.0)
    end = next((begin for begin, end in quiet if end >= clip.duration - 0.02), clip.duration)
    return clip.between(clip.start + start - 0.03, clip.start + end + 0.03).samples


def join(clips, gaps_s=(0.25, 0.9), seed=0):
    """The clips at one level, with random gaps of silence."""
    rng, parts, spans, now = np.random.default_rng(seed), [], [], 0
    for clip in clips:
        gap = np.zeros(round(rng.uniform(*gaps_s) * RATE), np.float32)
        parts += [gap, clip * np.float32(0.05 / clip.std())]
        spans.append(((now + len(gap)) / RATE, (now + len(gap) + len(clip)) / RATE))
        now += len(gap) + len(clip)
    return Joined(np.concatenate([*parts, np.zeros(RATE // 2, np.float32)]), spans)


def join_rows(rows, trim=True, **options):
    clips = (load(row.audio) for row in rows)
    return join(map(trimmed, clips) if trim else clips, **options)


def hear(clips, language, size="small", english=False):
    hints = RecognitionHints(wants_english=lambda _: english)
    return list(WhisperRecognizer(whisper(size)).recognize(clips, language, hints))


def windows(samples, language, size="small", english=False):
    heard = hear(speech_windows([samples]), language, size, english)
    return [window for window in heard if window.sentence.source.words]


def turns(heard):
    """The windows, cut where the speaker changes."""
    sound = (chunk for w in heard for chunk in chunks([w.clip.samples], w.clip.start))
    (diarization,) = Diarizer(Segmenter(Store())).diarize([sound], whole=True)
    return list(speaker_turns(heard, diarization))


def reference_events(heard, reference):
    """The event after each word that was heard, from the true text, aligned letter by letter."""
    ours, theirs = ([bare(word.text) for word in words] for words in (heard, reference))
    places = np.zeros(sum(map(len, theirs)) + 1)
    for step in Levenshtein.opcodes("".join(theirs), "".join(ours)):
        span = np.linspace(step.dest_start, step.dest_end, step.src_end - step.src_start + 1)
        places[step.src_start : step.src_end + 1] = span
    our_ends, their_ends = (np.cumsum([len(word) for word in side]) for side in (ours, theirs))
    events = [Event.NOTHING] * len(heard)
    for end, event in zip(their_ends, written_events(reference), strict=True):
        nearest = np.abs(our_ends - places[end]).argmin()
        events[nearest] = max(events[nearest], event)
    return events
