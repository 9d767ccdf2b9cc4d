"""The languages of a conversation, and the pipeline that serves each direction."""

from collections.abc import Mapping

from vivavoce.errors import OptionError, UnsupportedError
from vivavoce.pipeline import Pipeline, Turn
from vivavoce.protocols import Clip
from vivavoce.server.facts import advice
from vivavoce.server.refusals import RefusalError
from vivavoce.text.languages import base, languages, normalize

Targets = dict[str | None, str]
"""By the language spoken; None stands for any."""


class Sides:
    """Making it refuses what cannot be interpreted, and then loads all that a turn needs."""

    def __init__(self, pipeline: Pipeline, query: Mapping[str, str]) -> None:
        targets, pipeline = _targets(pipeline, query), pipeline.replace(timing="natural")
        self.languages = list(filter(None, dict.fromkeys([*targets, *targets.values()])))
        self._directions = {
            source: pipeline.hearing(source).replace(language=source, to=to)
            for source, to in targets.items()
        }
        first, *others = self._directions.values()
        first.check()
        try:
            for other in others:
                other.check()
        except UnsupportedError as error:
            message = f"only one way can be interpreted, since {error}"
            raise RefusalError(400, "one_way", message) from error
        loaded = [direction.load() for direction in self._directions.values()]
        self.models = {
            stage: " + ".join(dict.fromkeys(names[stage] for names in loaded if stage in names))
            for names in loaded
            for stage in names
        }
        self.advice = advice(self._directions)

    def known(self, tag: str | None) -> str | None:
        """The standard form of a tag that a client sent, if it belongs here."""
        language, sources = tag and normalize(tag), list(self._directions)
        if language and language not in self.languages and None not in sources:
            raise OptionError(f"{language} is not a language of this conversation")
        return language or (sources[0] if len(sources) == 1 else None)

    def interpreter(self, language: str | None) -> Pipeline:
        if direction := self._directions.get(language):
            return direction
        return next(iter(self._directions.values())).replace(language=language)

    def recognize(self, clip: Clip, language: str | None, *, whole: bool) -> Turn:
        """A turn in this language, or in either if None. Only a whole one will be translated."""
        if language or len(self._directions) == 1:
            listener = self.interpreter(language)
            return (listener if whole else listener.replace(to=None)).recognize(clip)
        multilingual = {tag: d for tag, d in self._directions.items() if len(d.sources()) > 1}
        both = set(map(base, self.languages)) <= set(languages())
        # Whisper's English comes with the transcript, and serves on the way to any language.
        heard = (
            next(iter(multilingual.values()))
            .replace(
                language=",".join(self.languages) if both else None, to="en" if whole else None
            )
            .recognize(clip)
        )
        if len(multilingual) == 2:
            return heard
        # A pack's recogniser cannot tell languages apart, so it gets what is not the other side's.
        [other], [own] = multilingual, self._directions.keys() - multilingual
        found = {u.sentence.source.language for u in heard.windows if u.sentence.source.words}
        if found == {other}:
            return heard
        return self.recognize(clip, other if base(other or "") in found else own, whole=whole)


def _targets(pipeline: Pipeline, query: Mapping[str, str]) -> Targets:
    """From `between=it,en`, or from `from=it&to=en` and the server's own options."""
    if unknown := query.keys() - {"from", "to", "between", "token"}:
        raise OptionError(f"{min(unknown)!r} is no option here; give from and to, or between")
    targets: Targets
    if "between" in query:
        if query["between"].count(",") != 1 or query.keys() & {"from", "to"}:
            raise OptionError("between takes two languages, as in between=it,en, and no others")
        first, second = map(normalize, query["between"].split(","))
        targets = {first: second, second: first}
    else:
        usual = pipeline.options
        source, to = query.get("from", usual.language), query.get("to", usual.to or "en")
        targets = {normalize(source) if source else None: normalize(to)}
    if any(base(source or "") == base(to) for source, to in targets.items()):
        raise OptionError("choose two different languages")
    return targets
