"""The listen step with the words given: `--script`."""

import logging
from collections.abc import Callable, Iterable, Iterator

from vivavoce.errors import InputError
from vivavoce.formats.given import read_given
from vivavoce.formats.subtitles.sentences import joined_words
from vivavoce.formats.subtitles.subrip import clock
from vivavoce.listen.script import ScriptAligner
from vivavoce.pipeline.context import RunContext
from vivavoce.protocols import Utterance

Step = Callable[[Iterable[Utterance], RunContext], Iterator[Utterance]]

logger = logging.getLogger(__name__)


def scripted(windows: Iterable[Utterance], context: RunContext, find: Step) -> Iterator[Utterance]:
    """The sentences that `find` makes of the windows, once those hold the script's words."""
    options = context.options
    if not (path := options.script):
        return find(windows, context)
    language = None if "," in (options.language or ",") else options.language
    rows = (
        line for sentence, line in read_given(path, language, "source").rows if not sentence.silent
    )
    words = list(joined_words(rows, language or "und"))
    aligner = ScriptAligner(words)

    def sentences() -> Iterator[Utterance]:
        yield from map(aligner.flag, find(aligner.rewrite(windows), context))
        if aligner.matched < min(aligner.heard, len(words)) / 10 - 2:
            raise InputError(f"little of {path} was heard; is it the script of this recording?")
        for one in aligner.departures:
            if one.skipped or one.added:
                how = "were not said" if one.skipped else "were said, and are not in the script"
                count = one.skipped or one.added
                logger.warning("%s: %d words at %s %s", path.name, count, clock(one.start), how)

    return sentences()
