"""Cutting and joining utterances: their words, sound, encoder states and translation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from vivavoce.document import Word
from vivavoce.listen.sentences.english import share_english
from vivavoce.protocols import RATE, Byproducts, Clip, EncodedSpan, Floats, Utterance
from vivavoce.text.marks import make_line

_MARGIN_S = 0.3  # the silence that a cut leaves on each side, at most


def with_words(utterance: Utterance, words: Iterable[Word]) -> Utterance:
    line = make_line(words, utterance.sentence.source.language)
    return replace(utterance, sentence=replace(utterance.sentence, source=line))


def cut(utterance: Utterance, places: Sequence[int]) -> list[Utterance]:
    """The pieces that begin at the first word and at each of the words numbered in `places`."""
    if not places:
        return [utterance]
    words = utterance.sentence.source.words
    spans = list(pairwise([0, *places, len(words)]))
    whole = utterance.byproducts
    translations = share_english(whole, [words[first:after] for first, after in spans])
    pieces = []
    for (first, after), english in zip(spans, translations, strict=True):
        states = None if whole.states is None else whole.states[first:after]
        clip = utterance.clip and _sound(utterance.clip, words, first, after)
        encoded = _within(whole.spans, clip) if clip else ()
        byproducts = replace(english, encoder=whole.encoder, states=states, spans=encoded)
        piece = replace(utterance, clip=clip, byproducts=byproducts)
        opening = replace(words[first], joined=False)
        pieces.append(with_words(piece, [opening, *words[first + 1 : after]]))
    return pieces


def join(pieces: Sequence[Utterance]) -> Utterance:
    """One utterance of consecutive pieces, with silence where no piece has sound."""
    if len(pieces) == 1:
        return pieces[0]
    sentences = [piece.sentence for piece in pieces]
    weights = [len(sentence.source.words) for sentence in sentences]
    confidence = float(np.average([s.confidence for s in sentences], weights=weights))
    sentence = replace(sentences[0], confidence=confidence).flagged(
        *(flag for sentence in sentences for flag in sentence.flags)
    )
    clips = [piece.clip for piece in pieces if piece.clip]
    byproducts = Byproducts(
        pieces[0].byproducts.encoder,
        _stacked([piece.byproducts.states for piece in pieces]),
        spans=tuple(span for piece in pieces for span in piece.byproducts.spans),
    )
    reworded = any(piece.reworded for piece in pieces)
    whole = Utterance(sentence, _lay_out(clips) if clips else None, byproducts, reworded)
    return with_words(whole, (word for sentence in sentences for word in sentence.source.words))


def _within(spans: Iterable[EncodedSpan], clip: Clip) -> tuple[EncodedSpan, ...]:
    parts = (replace(s, start=max(s.start, clip.start), end=min(s.end, clip.end)) for s in spans)
    return tuple(part for part in parts if part.start < part.end)


def _stacked(parts: Sequence[Floats | None]) -> Floats | None:
    present = [rows for rows in parts if rows is not None]
    return np.concatenate(present) if len(present) == len(parts) else None


def _sound(clip: Clip, words: Sequence[Word], first: int, after: int) -> Clip:
    start, end = clip.start, clip.end
    if first > 0:
        left, right = words[first - 1].end or 0.0, words[first].start or 0.0
        start = max((left + right) / 2, right - _MARGIN_S)
    if after < len(words):
        left, right = words[after - 1].end or 0.0, words[after].start or 0.0
        end = min((left + right) / 2, left + _MARGIN_S)
    return clip.between(start, end)


def _lay_out(clips: Sequence[Clip]) -> Clip:
    offsets = [round((clip.start - clips[0].start) * RATE) for clip in clips]
    placed = list(zip(offsets, (clip.samples for clip in clips), strict=True))
    samples = np.zeros(max(offset + len(part) for offset, part in placed), dtype=np.float32)
    for offset, part in placed:
        samples[offset : offset + len(part)] = part
    return Clip(samples, clips[0].start)
