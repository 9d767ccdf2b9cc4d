"""A document in the response formats of OpenAI's API."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from fastapi.responses import JSONResponse, PlainTextResponse, Response

from vivavoce.document import Document, Line, Sentence
from vivavoce.formats.document import to_data
from vivavoce.formats.subtitles import make_cues, to_srt, to_vtt
from vivavoce.options import Options
from vivavoce.pipeline import Run
from vivavoce.server.openai.events import Event
from vivavoce.text.languages import language
from vivavoce.text.marks import make_line, plain_text
from vivavoce.text.words import peel


@dataclass(frozen=True, slots=True)
class Transcript:
    options: Options
    stress: bool  # is marked in its text
    document: Document = field(default_factory=Document)

    def events(self, run: Run, *, diarized: bool) -> Iterator[Event]:
        """Each sentence as it is heard, and then the whole text."""
        whole = ""
        for index, (sentence, _) in enumerate(run):
            text, spaced = self._text(sentence), language(sentence.source.language).spaced
            delta = f" {text}" if whole and text and spaced else text
            whole += delta
            segment = {"segment_id": f"seg_{index}"} if diarized else {}
            yield {"type": "transcript.text.delta", "delta": delta, **segment}
            if diarized:
                yield to_data(self._turn(index, sentence))
        yield {"type": "transcript.text.done", "text": whole}

    def response(self, kind: str, *, words: bool = False) -> Response:
        if kind in ("srt", "vtt"):
            sentences = self.document.sentences
            cues = make_cues(sentences if self.stress else list(map(_unstressed, sentences)))
            return PlainTextResponse(to_srt(cues) if kind == "srt" else to_vtt(cues))
        text = self._whole()
        if kind == "text":
            return PlainTextResponse(f"{text}\n")
        if kind == "json":
            return JSONResponse({"text": text})
        segment = self._turn if kind == "diarized_json" else self._segment
        answer = {
            "task": "translate" if self.options.to else "transcribe",
            "language": language(self._language()).name.lower(),
            "duration": self.document.media.duration or 0.0,
            "text": text,
            "segments": [segment(*pair) for pair in enumerate(self.document.sentences)],
        }
        return JSONResponse(to_data(answer | ({"words": self._words()} if words else {})))

    def _text(self, sentence: Sentence) -> str:
        line = sentence.target or sentence.source
        return line.text if self.stress else plain_text(line)

    def _whole(self) -> str:
        space = " " if language(self._language()).spaced else ""
        return space.join(filter(None, map(self._text, self.document.sentences)))

    def _language(self) -> str:
        heard = [sentence.source.language for sentence in self.document.sentences]
        commonest = max(dict.fromkeys(heard), key=heard.count, default="en")
        return self.options.to or self.options.language or commonest

    def _timed(self, sentence: Sentence) -> dict[str, Any]:
        source = sentence.source
        return {"start": source.start, "end": source.end, "text": self._text(sentence)}

    def _turn(self, index: int, sentence: Sentence) -> dict[str, Any]:
        names = {"type": "transcript.text.segment", "id": f"seg_{index}"}
        return {**names, "speaker": sentence.speaker, **self._timed(sentence)}

    def _segment(self, index: int, sentence: Sentence) -> dict[str, Any]:
        """Fields that a segment must have, but that mean nothing here, are zero or empty."""
        text = self._text(sentence).encode()
        return {
            "id": index,
            **self._timed(sentence),
            "avg_logprob": math.log(max(sentence.confidence, 1e-9)),
            "compression_ratio": len(text) / len(zlib.compress(text)),
            "no_speech_prob": 0.0,
            "seek": 0,
            "temperature": 0.0,
            "tokens": [],
        }

    def _words(self) -> list[dict[str, Any]]:
        return [
            {"word": peel(w.text)[1], "start": w.start, "end": w.end, "emphasis": w.emphasis}
            for sentence in self.document.sentences
            for w in sentence.source.words
        ]


def _unstressed(sentence: Sentence) -> Sentence:
    def plain(line: Line) -> Line:
        even = make_line((replace(word, emphasis=0) for word in line.words), line.language)
        return replace(line, text=even.text, words=even.words)

    target = sentence.target and plain(sentence.target)
    return replace(sentence, source=plain(sentence.source), target=target)
