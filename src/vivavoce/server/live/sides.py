"""The languages of a conversation, and the pipeline that serves each direction."""

from collections.abc import Mapping
from dataclasses import replace

from vivavoce.backends.chat.client import is_endpoint
from vivavoce.document import Flag
from vivavoce.errors import OptionError, UnsupportedError
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import Clip, Utterance
from vivavoce.server.capabilities import advice
from vivavoce.server.live.language_id import choose_side
from vivavoce.server.refusals import RefusalError
from vivavoce.text.languages import base, languages, normalize

Targets = dict[str | None, str]
"""By the language spoken; None stands for any."""

_SURE = 0.85  # Speech that is transcribed as the wrong language seldom gets this confidence.


class Sides:
    """The constructor refuses languages that cannot be interpreted, and loads the models."""

    def __init__(self, pipeline: Pipeline, query: Mapping[str, str]) -> None:
        targets, pipeline = _targets(pipeline, query), pipeline.replace(timing="natural")
        self.languages = list(filter(None, dict.fromkeys([*targets, *targets.values()])))
        self._directions = {
            source: pipeline.for_language(source).replace(language=source, to=to)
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
        self.uses_endpoint = is_endpoint(pipeline.options.translator)

    def spoken(self, tag: str | None) -> str | None:
        """The language of a turn, given the tag that a client sent. None means to detect it."""
        language, sources = tag and normalize(tag), list(self._directions)
        if language and language not in self.languages and None not in sources:
            raise OptionError(f"{language} is not a language of this conversation")
        return language or (sources[0] if len(sources) == 1 else None)

    def interpreter(self, language: str | None) -> Pipeline:
        if direction := self._directions.get(language):
            return direction
        return next(iter(self._directions.values())).replace(language=language)

    def recognize(self, clip: Clip, language: str | None, *, final: bool) -> list[Utterance]:
        """A turn in this language, or in either if None. Only a `final` one will be translated."""
        whispers = {tag: d for tag, d in self._directions.items() if len(d.sources()) > 1}
        if language or len(self._directions) == 1:
            listener = self.interpreter(language)
            listener = listener if final else listener.replace(to=None)
        else:
            both = set(map(base, self.languages)) <= set(languages())
            among = ",".join(self.languages) if both else None
            # Whisper's English comes with the transcript, and serves on the way to any language.
            listener = next(iter(whispers.values()))
            listener = listener.replace(language=among, to="en" if final else None)
        heard = list(listener.recognize(clip).windows)
        if not language and len(whispers) < len(self._directions) == 2:
            return self._beside_pack(clip, heard, *whispers)
        if not final or len(self.languages) != 2:
            return heard
        return [u for one in heard for u in self._checked(one, given=bool(language))]

    def _beside_pack(
        self, clip: Clip, heard: list[Utterance], other: str | None
    ) -> list[Utterance]:
        """A pack's recogniser cannot tell languages apart, so it gets what is not `other`."""
        [own] = self._directions.keys() - {other}
        found = {u.sentence.source.language for u in heard if u.sentence.source.words}
        if found == {other}:
            return heard
        language = other if base(other or "") in found else own
        return list(self.interpreter(language).recognize(clip).windows)

    def _checked(self, heard: Utterance, *, given: bool) -> list[Utterance]:
        """Recognised again if it is the other side's, and flagged if its side is in doubt."""
        language, clip = heard.sentence.source.language, heard.clip
        if len(self._directions) == 1 and heard.sentence.confidence >= _SURE:
            return [heard]  # People are waiting, and there is no second button to mistake.
        scores = heard.byproducts.languages()
        if not (scores and clip and language in self.languages):
            return [heard]
        [other] = set(self.languages) - {language}
        side, doubtful = choose_side(scores, clip.duration, language, other, given=given)
        redo = side != language and side in self._directions
        found = self._directions[side].recognize(clip).windows if redo else [heard]
        return [replace(u, sentence=u.sentence.flagged(*[Flag.LANGUAGE] * doubtful)) for u in found]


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
