"""Translates text with a Marian, M2M100 or T5 model on CTranslate2."""

import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from vivavoce.backends.seq2seq.convert import PUBLISHED_CONFIG
from vivavoce.backends.seq2seq.prompts import Pair, Prompt, find, read_prompts
from vivavoce.backends.seq2seq.tokenizer import Subwords
from vivavoce.backends.seq2seq.truecase import truecase
from vivavoce.document import Flag, Sentence
from vivavoce.errors import ModelError, UnsupportedError
from vivavoce.models.runtime import ctranslate2_device, most_workers
from vivavoce.protocols import Translation, Utterance
from vivavoce.text.identify import is_foreign
from vivavoce.text.languages import language
from vivavoce.text.marks import plain_text
from vivavoce.text.meaning.checks import faults
from vivavoce.text.meaning.numbers import to_digits
from vivavoce.text.sentences import joined, sentences

BEAM = 4
MAX_SOURCE_TOKENS = 100
"""Tokens in one piece of source text. These models skip parts of longer input."""
ALTERNATIVE_MARGIN = 0.15
"""How far below the best an alternative may score, in log probability a token."""
MIN_SOURCE_GAIN = 2.5
"""What the source must add to a doubtful translation's log probability a token."""

_END = "</s>"
_DIALOGUE = re.compile(r"^([-–—]) ")  # Models drop this dash, or take it for a list's.
_SPLIT_POINTS = (r"[.;:；：—–](?!\d)", r"[,，、](?!\d)", r"\s", r".")
_PLAIN_PUNCTUATION = str.maketrans("‘’“”„«»‹›–—…¿¡", '\'\'"""""\'\'--.  ')


@dataclass(frozen=True, slots=True)
class _ModelInput:
    """As much of an utterance as the model is given at once."""

    text: str
    language: str
    prompt: Prompt

    @property
    def stop(self) -> str:
        """A full stop to add to a fragment, since the models were trained on whole sentences."""
        return "." if self.text[-1].isalnum() and language(self.language).spaced else ""


class TextModel:
    def __init__(
        self, name: str, folder: Path, declared: Collection[Pair] = (), device: str = "cpu"
    ) -> None:
        import ctranslate2

        self.name, device = name, ctranslate2_device(device)
        workers, precision = (most_workers(), "default") if device == "cpu" else (1, "auto")
        try:
            # Its own workers run one batch each, on one thread, and share the weights.
            self._model = ctranslate2.Translator(
                str(folder), device, compute_type=precision, inter_threads=workers, intra_threads=1
            )
        except RuntimeError as error:
            raise ModelError(f"cannot load {name} from {folder}: {error}") from error
        self._subwords = Subwords(folder)
        listing = min(folder.glob("s*_vocabulary.json"))  # shared or source
        self._vocabulary = frozenset(json.loads(listing.read_bytes()))
        self.prompts = read_prompts(folder, self._vocabulary, declared)
        config = json.loads((folder / PUBLISHED_CONFIG).read_bytes())
        self._max_tokens = min(config.get("max_position_embeddings", 512), 3 * MAX_SOURCE_TOKENS)

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        groups = [self._pieces(utterance.sentence, to) for utterance in utterances]
        answers = iter(self._answers([piece for group in groups for piece in group], to))
        return [joined([next(answers) for _ in group], to) for group in groups]

    def _pieces(self, sentence: Sentence, to: str) -> list[_ModelInput]:
        spoken = sentence.source.language
        pair = find(self.prompts, spoken, to)
        if pair is None:
            raise UnsupportedError(
                f"{self.name} does not translate {language(spoken).name} into {language(to).name}"
            )
        text = to_digits(truecase(plain_text(sentence.source), self._subwords.split), spoken)
        wholes = (each for whole in sentences(text, spoken) for each in _DIALOGUE.split(whole))
        parts = (part for whole in wholes for part in self._split_to_fit(whole))
        return [_ModelInput(part, spoken, self.prompts[pair]) for part in parts if part]

    def _split_to_fit(self, text: str) -> Iterator[str]:
        """Halve a long sentence at the strongest boundary near its middle, until it fits."""
        if len(self._subwords.split(text)) <= self._max_tokens // 3 or len(text) < 4:
            yield text
            return
        middle = len(text) / 2
        for pattern in _SPLIT_POINTS:
            ends = (match.end() for match in re.finditer(pattern, text))
            if cuts := [end for end in ends if abs(end - middle) <= middle / 2]:
                break
        cut = min(cuts, key=lambda end: abs(end - middle))
        yield from self._split_to_fit(text[:cut].strip())
        yield from self._split_to_fit(text[cut:].strip())

    def _answers(self, pieces: list[_ModelInput], to: str) -> list[Translation]:
        worded = [piece for piece in dict.fromkeys(pieces) if any(map(str.isalpha, piece.text))]
        answers = dict(zip(worded, self._decode(worded, to), strict=True))
        looped = [piece for piece in worded if Flag.REPETITION in answers[piece].flags]
        answers |= zip(looped, self._decode(looped, to, no_repeat_ngram_size=3), strict=True)
        return [answers.get(piece) or Translation(piece.text) for piece in pieces]

    def _decode(self, pieces: list[_ModelInput], to: str, **guard: int) -> list[Translation]:
        sources = [self._tokens(piece) for piece in pieces]
        pending: dict[int, Any] = {}
        # Padding changes the rounding, and so at times the words: a batch has one length.
        for length in sorted({len(source) for source in sources}, reverse=True):
            batch = [index for index, source in enumerate(sources) if len(source) == length]
            results = self._model.translate_batch(
                [sources[index] for index in batch],
                [list(pieces[index].prompt.opening) for index in batch],
                asynchronous=True,
                max_batch_size=16,
                beam_size=BEAM,
                num_hypotheses=BEAM,
                max_input_length=0,
                max_decoding_length=min(self._max_tokens, 3 * length + 16),
                disable_unk=True,
                return_scores=True,
                return_end_token=True,
                **guard,
            )
            pending.update(zip(batch, results, strict=True))
        found = (pending[index].result() for index in range(len(pieces)))
        return [
            self._choose(piece, to, result.hypotheses, result.scores)
            for piece, result in zip(pieces, found, strict=True)
        ]

    def _choose(
        self, piece: _ModelInput, to: str, hypotheses: list[list[str]], scores: list[float]
    ) -> Translation:
        """The likeliest of the hypotheses with the fewest faults."""
        candidates = [
            self._candidate(piece, to, tokens, score)
            for tokens, score in zip(hypotheses, scores, strict=True)
        ]
        best = min(candidates, key=lambda candidate: (not candidate.text, len(candidate.flags)))
        if is_foreign(best.text, to):
            return Translation("", 0.0, (Flag.UNTRANSLATED,))
        rank = candidates.index(best)
        known = self._vocabulary.issuperset(self._tokens(piece))
        unread = not known or is_foreign(piece.text, piece.language)
        if unread or self._is_hallucination(piece, hypotheses[rank], scores[rank]):
            return Translation(best.text, best.confidence / 2, (*best.flags, Flag.UNTRANSLATED))
        floor = best.confidence * math.exp(-ALTERNATIVE_MARGIN)
        others = (c.text for c in candidates if c.flags == best.flags and c.confidence >= floor)
        alternatives = tuple(text for text in dict.fromkeys(others) if text and text != best.text)
        return replace(best, alternatives=alternatives)

    def _candidate(
        self, piece: _ModelInput, to: str, tokens: list[str], score: float
    ) -> Translation:
        ended = tokens[-1:] == [_END]
        text = self._subwords.join(tokens[len(piece.prompt.opening) : len(tokens) - ended])
        respelled = {self._in_vocabulary(word): word for word in re.findall(r"\w+", piece.text)}
        text = re.sub(r"\w+", lambda word: respelled.get(word[0], word[0]), text)
        text = text.rstrip(".。") if piece.stop else text
        flags = faults(piece.text, piece.language, text, to) + (Flag.REPETITION,) * (not ended)
        return Translation(text, math.exp(score), flags)

    def _is_hallucination(self, piece: _ModelInput, tokens: list[str], score: float) -> bool:
        """Whether the model doubts this, and would nearly as readily write it with no source."""
        if score > math.log(0.5) or not 8 <= len(tokens) < self._max_tokens:
            return False
        [blind] = self._model.score_batch([self._tokens(replace(piece, text="."))], [tokens[:-1]])
        return bool(score - fmean(blind.log_probs) < MIN_SOURCE_GAIN)

    def _tokens(self, piece: _ModelInput) -> list[str]:
        words = self._subwords.split(
            piece.prompt.words + self._in_vocabulary(piece.text) + piece.stop
        )
        return [*piece.prompt.tokens, *words, _END]

    def _in_vocabulary(self, text: str) -> str:
        """The text with plainer characters for those that the model lacks: Muñoz as Munoz."""

        def known(match: re.Match[str]) -> str:
            if self._vocabulary.issuperset(self._subwords.split(match[0])):
                return match[0]
            parts = unicodedata.normalize("NFKD", match[0].translate(_PLAIN_PUNCTUATION))
            return "".join(part for part in parts if not unicodedata.combining(part))

        return re.sub(r"[^\x00-\x7f]", known, text)
