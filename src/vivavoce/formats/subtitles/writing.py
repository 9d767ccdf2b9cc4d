"""A document's subtitles, in any format."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from vivavoce.document import Cue, Document
from vivavoce.formats.subtitles.cues import make_cues, shown_language
from vivavoce.formats.subtitles.layout import laid_out
from vivavoce.formats.subtitles.style import Style, read_style, style_faults
from vivavoce.formats.subtitles.subrip import to_srt, to_vtt
from vivavoce.options import Options

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class SubtitleTrack:
    cues: Sequence[Cue]
    language: str
    style: Style
    header: str = ""
    format: str = ""  # of the header

    @classmethod
    def of(cls, document: Document, options: Options, *, dubbed: bool = False) -> Self:
        """A document's subtitles, in its own cues if it has any. An excerpt's dub starts at 0."""
        sentences, layout, side = document.sentences, document.layout, options.subtitles
        language = shown_language(sentences, side)
        style, origin = read_style(options.style, language), (options.start or 0.0) * dubbed
        if not (layout and layout.cues) or (dubbed and options.timing != "synced"):
            return cls(make_cues(sentences, side, origin, style), language, style)
        placed = {span.sentence for cue in layout.cues for span in cue.spans}
        cues = [
            replace(cue, start=max(0.0, cue.start - origin), end=cue.end - origin)
            for cue in laid_out(layout, sentences, side, style)
            if cue.end >= origin
        ]
        cues += make_cues([s for s in sentences if s.id not in placed], side, origin, style)
        cues.sort(key=lambda cue: cue.start)
        return cls(cues, language, style, layout.header, layout.cues[0].format)

    def text(self, format: str) -> str:
        header = self.header if format == self.format else ""
        if format == "ass":
            from vivavoce.formats.subtitles.substation import to_ass

            return to_ass(self.cues, header)
        if format == "ttml":
            from vivavoce.formats.subtitles.ttml import to_ttml

            return to_ttml(self.cues, self.language, header)
        return to_vtt(self.cues, header) if format == "vtt" else to_srt(self.cues)

    def report(self, name: str) -> None:
        """List the cues that do not meet the style, by their numbers in the file."""
        numbers = defaultdict(list)
        for number, fault in style_faults(self.cues, self.style):
            numbers[fault].append(str(number))
        for fault, listed in numbers.items():
            logger.warning(
                "%s: the cues with these numbers are %s: %s", name, fault, ", ".join(listed)
            )
