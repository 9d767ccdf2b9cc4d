"""Chooses, for each sentence, the translators that lead from its language to the one wanted."""

import logging
import textwrap
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby

from vivavoce.backends.seq2seq.prompts import ANY, find
from vivavoce.backends.seq2seq.registry import ModelRegistry, choices, named_model
from vivavoce.document import Flag, Sentence
from vivavoce.errors import ModelUnavailableError, UnsupportedError
from vivavoce.models.catalogue import Model
from vivavoce.models.store import Store
from vivavoce.protocols import Translation, Translator, Utterance
from vivavoce.text.languages import base, language, languages
from vivavoce.text.marks import plain_line, plain_text
from vivavoce.text.meaning.checks import Judge
from vivavoce.translation.combination import Combination

log = logging.getLogger(__name__)

_OTHER_WAYS = (
    "name a model's folder or an OpenAI-compatible endpoint with --translator, "
    "give pairs of sentences with --phrasebook, or run `vivavoce train translator`"
)
_READ_ALOUD = (
    "No text model can be had, so the text is read aloud for %s to translate, with the help of any "
    "recording. Check the flagged sentences. For a better result, name a text model or an "
    "endpoint with --translator. (%s.)"
)


@dataclass(frozen=True, slots=True)
class _Leg:
    to: str
    load: Callable[[], Translator]
    named: bool = False  # it is the translator that the user named
    heard: bool = False  # Whisper translates the speech itself
    models: tuple[Model, ...] = ()  # the catalogue's text models that it tries


class Router:
    """One translator for every pair. Making it and `check` download nothing.

    `named` is the user's text model, or gives a translator for any pair. It must serve some leg of
    each route. `whisper` gives the translator of speech into English, if the recogniser has one.
    It also takes text, when no text model can be had.

    At the best quality and with a `judge`, speech into English is translated by a combination of
    Whisper and the catalogue's text model, unless a translator was named.
    """

    name = "by route"  # `load` names a route's models.

    def __init__(
        self,
        store: Store,
        *,
        quality: str = "balanced",
        named: str | Callable[[], Translator] | None = None,
        whisper: Callable[[], Translator] | None = None,
        judge: Judge | None = None,
        device: str = "cpu",
    ) -> None:
        self._store, self._registry = store, ModelRegistry(store, device)
        self._quality, self._whisper = quality, whisper
        self._judge = judge
        self._any_pair = named if callable(named) else None
        self._model = named_model(named) if named and isinstance(named, str) else None
        self._warn = cache(log.warning)  # once for each message
        self._into_english = cache(self._model_or_whisper)
        self._whisper_with = cache(self._whisper_and_model)

    def check(self, source: str | None, to: str, *, speech: bool) -> None:
        """Refuse a pair that nothing serves. `source` is None while it is not known."""
        self._checked_route(source, to, speech)

    def load(self, source: str | None, to: str, *, speech: bool) -> str:
        """Fetch and load a route's models, or reach its endpoint, and name them."""
        for leg in self._checked_route(source, to, speech):
            try:
                self._open(leg)
            except ModelUnavailableError as error:
                if leg.to == to or leg.heard:
                    raise
                way = f"the way from {_pair(source, to)} leads through English"
                raise ModelUnavailableError(f"{way}, but {error}") from error
        # A model from the hub may have turned out to serve less than its name let us hope.
        route = self._checked_route(source, to, speech)
        return " + ".join(dict.fromkeys(self._open(leg).name for leg in route))

    def targets(self, source: str | None, *, speech: bool) -> list[str]:
        return [to for to in languages() if self._usable(source, to, speech) is not None]

    def models(self, source: str, to: str, *, speech: bool) -> list[Model]:
        """The catalogue's text models that a route tries."""
        return [model for leg in self._route(source, to, speech) or () for model in leg.models]

    def uses_whisper(self, source: str | None, to: str) -> bool:
        """Whether the recogniser should translate speech in this language as it listens."""
        route = self._route(source or ANY, to, speech=True)
        return any(leg.heard for leg in route or ())

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        def kind(utterance: Utterance) -> tuple[str, bool]:
            heard = utterance.clip is not None
            return utterance.sentence.source.language, heard

        results: list[Translation] = []
        for (source, speech), group in groupby(utterances, kind):
            run = list(group)
            earlier = [*context, *(utterance.sentence for utterance in utterances[: len(results)])]
            route = self._route(source, to, speech)
            if route is None:
                self._warn(
                    "Nothing translates %s; those sentences are left out.", _pair(source, to)
                )
                results += [Translation("", 0.0, (Flag.UNTRANSLATED,))] * len(run)
                continue
            if self._model and self._ignores_named(route):
                message = "%s does not translate %s, so the usual models do."
                self._warn(message, self._model.name, _pair(source, to))
            results += self._follow(route, run, earlier)
        return results

    def _follow(
        self, route: Sequence[_Leg], run: Sequence[Utterance], context: Sequence[Sentence]
    ) -> list[Translation]:
        if not route:
            return [Translation(plain_text(utterance.sentence.source)) for utterance in run]
        firsts = self._open(route[0]).translate(run, route[0].to, context)
        if len(route) == 1:
            return firsts
        english = [Utterance(Sentence(plain_line(first.text, "en"))) for first in firsts]
        seconds = self._open(route[1]).translate(english, route[1].to)
        return [
            replace(
                second,
                confidence=first.confidence * second.confidence,
                flags=tuple(dict.fromkeys(first.flags + second.flags)),
            )
            for first, second in zip(firsts, seconds, strict=True)
        ]

    def _open(self, leg: _Leg) -> Translator:
        try:
            return leg.load()
        except ModelUnavailableError as error:
            if leg.heard:
                raise
            raise ModelUnavailableError(
                f"no translator into {language(leg.to).name} can be had: {error}. "
                f"You can also {_OTHER_WAYS}"
            ) from error

    def _checked_route(self, source: str | None, to: str, speech: bool) -> list[_Leg]:
        route = self._usable(source, to, speech)
        if route is not None:
            return route
        if self._model:
            pairs = sorted(self._registry.pairs(self._model))
            served = textwrap.shorten(", ".join(f"{a} to {b}" for a, b in pairs), 400)
            raise UnsupportedError(
                f"{self._model.name} does not translate {_pair(source, to)}. Its files declare "
                + (served or "no pair; a T5 model lists its own under task_specific_params")
            )
        if others := [code for code in self.targets(source, speech=speech) if code != source]:
            supported = f"Supported targets are {', '.join(others)}"
        else:
            sources = [code for code in languages() if self._route(code, "en", speech)]
            supported = f"Supported sources are en, {', '.join(sources)}"
        raise UnsupportedError(
            f"no model translates {_pair(source, to)}. {supported}. For others, {_OTHER_WAYS}"
        )

    def _usable(self, source: str | None, to: str, speech: bool) -> list[_Leg] | None:
        """The route, unless it passes over the user's translator. With no source: its sure part."""
        if source is not None:
            route = self._route(source, to, speech)
            return None if route and self._ignores_named(route) else route
        if self._any_pair:
            return [_Leg(to, self._any_pair, named=True)]
        if self._model:
            served = (
                self._usable(code, to, speech) for code in dict.fromkeys(["en", *languages()])
            )
            return next((route for route in served if route), None)
        return self._route(ANY if speech and self._whisper else "en", to, speech)

    def _ignores_named(self, route: Sequence[_Leg]) -> bool:
        return bool(self._model and route) and not any(leg.named for leg in route)

    def _route(self, source: str, to: str, speech: bool) -> list[_Leg] | None:
        """Empty if there is nothing to translate, and None if nothing leads there."""
        if base(source) == base(to):
            return []
        direct = self._leg(source, to, speech)
        if (direct and direct.named) or "en" in (base(source), base(to)):
            return [direct] if direct else None
        first, second = self._leg(source, "en", speech), self._leg("en", to, speech=False)
        if not (first and second):
            return None
        # One many-language model does better in a single step than through English.
        alike = self._best(source, "en") == self._best("en", to) == self._best(source, to)
        if direct and alike and not (first.named or second.named or first.heard):
            return [direct]
        return [first, second]

    def _leg(self, source: str, to: str, speech: bool) -> _Leg | None:
        if self._any_pair:
            return _Leg(to, self._any_pair, named=True)
        if self._model and find(self._registry.pairs(self._model), source, to):
            return _Leg(to, partial(self._registry.load, [self._model]), named=True)
        models = choices(source, to, self._quality)
        if speech and self._whisper and base(to) == "en":
            models = models if self._quality == "best" else ()
            return _Leg(to, partial(self._whisper_with, models), heard=True, models=models)
        load = self._into_english if base(to) == "en" else self._registry.load
        return _Leg(to, partial(load, models), models=models) if models else None

    def _whisper_and_model(self, models: tuple[Model, ...]) -> Translator:
        assert self._whisper
        whisper = self._whisper()
        if models and self._judge:
            try:
                return Combination(whisper, self._registry.load(models), self._judge)
            except ModelUnavailableError as error:
                self._warn(
                    "%s translates without a text model, because %s.", whisper.name, str(error)
                )
        return whisper

    def _model_or_whisper(self, models: tuple[Model, ...]) -> Translator:
        try:
            return self._registry.load(models)
        except ModelUnavailableError as error:
            if self._whisper and self._store.may_replace(error):
                with suppress(ModelUnavailableError, UnsupportedError):
                    whisper = self._whisper()
                    self._warn(_READ_ALOUD, whisper.name, str(error))
                    return whisper
            raise

    def _best(self, source: str, to: str) -> tuple[Model, ...]:
        return choices(source, to, self._quality)[:1]


def _pair(source: str | None, to: str) -> str:
    return f"{language(source).name + ' ' if source else ''}into {language(to).name}"
