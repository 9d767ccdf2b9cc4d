"""Step 2: each sentence gets a translation, links between the words, and its source's stress."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from itertools import islice

from vivavoce.cache import Record, cached
from vivavoce.document import Flag, Sentence
from vivavoce.parallel import ordered_map
from vivavoce.pipeline.context import HISTORY, RunContext
from vivavoce.pipeline.selection import Backends
from vivavoce.prosody import transfer
from vivavoce.protocols import Translation, Utterance
from vivavoce.text.languages import base
from vivavoce.text.marks import plain_line, plain_text
from vivavoce.text.meaning.checks import best_index
from vivavoce.text.same_language import copied, in_script
from vivavoce.text.script import to_script

Candidates = Sequence[Sentence]
"""One sentence with its best translation, and then with any that are nearly as good."""

_NEARLY_AS_GOOD = 0.85  # of the best one's confidence; a dub may take such a one to fit the time
_AHEAD = 16  # passages under way, so that one which is decoded anew does not hold up the rest


@dataclass
class _Passage:
    """Consecutive utterances that a translator is given at once."""

    utterances: list[Utterance]
    before: tuple[Sentence, ...]  # those just before it
    earlier: Future[list[Sentence]] | None  # a passage whose translations it waits for
    done: Future[list[Sentence]] = field(default_factory=Future)

    def context(self) -> list[Sentence]:
        translated = self.earlier.result() if self.earlier else []
        sources = [sentence.source for sentence in translated]
        return [*translated, *(s for s in self.before if s.source not in sources)]


def translate(
    utterances: Iterable[Utterance], context: RunContext, *, batch: int, alternatives: bool
) -> Iterator[Candidates]:
    """Without a target language, the sentences are only numbered and held to the glossary."""
    backends, session = context.backends, context.session

    def work(passage: _Passage) -> list[Candidates]:
        try:
            results = _translated(passage.utterances, passage.context(), context, alternatives)
        except BaseException as error:
            passage.done.set_exception(error)  # Those that wait for it end too.
            raise
        passage.done.set_result([best for best, *_ in results])
        return results

    corrected = map(partial(_corrected, backends), utterances)
    passages = _passages(corrected, batch, tuple(session.history), backends.translators.lag)
    for results in ordered_map(work, passages, _AHEAD):
        for candidates in results:
            candidates = [session.names.consistent(each) for each in candidates]
            session.history.extend(each for each in candidates[:1] if each.source.words)
            yield candidates


def pronounced(sentence: Sentence, backends: Backends) -> Sentence:
    """With the glossary's respellings in its target, and no others."""
    if not (backends.terms and sentence.target):
        return sentence
    words = tuple(replace(word, spoken=None) for word in sentence.target.words)
    target = backends.terms.pronounced(replace(sentence.target, words=words))
    return replace(sentence, target=target)


def _corrected(backends: Backends, utterance: Utterance) -> Utterance:
    """With the glossary's terms in place of their wrong variants."""
    terms = backends.terms
    return utterance.with_source(terms.corrected(utterance.sentence.source)) if terms else utterance


def _passages(
    utterances: Iterable[Utterance], size: int, before: tuple[Sentence, ...], lag: int
) -> Iterator[_Passage]:
    """With a `lag`, each is shown the translation of the passage that far back, or of the first.

    So that many can be translated at once, and what they are shown does not depend on timing.
    """
    numbered = (
        replace(u, sentence=replace(u.sentence, id=u.sentence.id or number))
        for number, u in enumerate(utterances, 1)
    )
    recent: deque[Future[list[Sentence]]] = deque(maxlen=lag)
    while batch := list(islice(numbered, size)):
        yield (passage := _Passage(batch, before, recent[0] if recent else None))
        recent.append(passage.done)
        before = (*before, *(_drafted(u) for u in batch if u.sentence.source.words))[-HISTORY:]


def _drafted(utterance: Utterance) -> Sentence:
    """With the recogniser's own English, which later sentences need not wait for."""
    sentence, english = utterance.sentence, utterance.byproducts.english
    return replace(sentence, target=plain_line(english, "en")) if english else sentence


def _translated(
    batch: list[Utterance], before: Sequence[Sentence], context: RunContext, alternatives: bool
) -> list[Candidates]:
    context.check_cancelled()
    if (to := context.options.to) is None:
        return [[utterance.sentence] for utterance in batch]
    return [
        _candidates(utterance.sentence, answer, to, context.backends, alternatives)
        for utterance, answer in zip(batch, _answers(batch, before, to, context), strict=True)
    ]


def _answers(
    batch: list[Utterance], before: Sequence[Sentence], to: str, context: RunContext
) -> list[Translation]:
    def work() -> Record:
        return list(map(astuple, context.backends.translators.translate(batch, to, before))), None

    # The cache's owner starts afresh when the options change, so they are not in the key.
    said = [(plain_text(u.sentence.source), u.sentence.source.start) for u in batch]
    answers, _ = cached(context.cache, "translated", (said, to, context.models), work)
    return [
        Translation(
            text,
            confidence,
            tuple(map(Flag, flags)),
            None if links is None else tuple((i, j) for i, j in links),
            tuple(alternatives),
            approved,
        )
        for text, confidence, flags, links, alternatives, approved in answers
    ]


def _candidates(
    sentence: Sentence, answer: Translation, to: str, backends: Backends, alternatives: bool
) -> Candidates:
    """A flagged translation gives way to an alternative that is judged clearly better."""
    if sentence.not_understood:
        return [sentence]
    said, judge = plain_text(sentence.source), backends.translators.judge
    same = base(sentence.source.language) == base(to)
    if same and said and answer.text in (said, to_script(said, to)):
        return [_kept(sentence, answer, to, backends)]
    if answer.links is None:  # Words that are linked must stay the same words.
        answer = replace(answer, text=to_script(answer.text, to))
    judged = [judge(sentence, answer, to)]
    if alternatives or judged[0].flags:
        others = (replace(answer, text=to_script(t, to), links=None) for t in answer.alternatives)
        judged += (judge(sentence, other, to) for other in others)
    best = judged.pop(best_index(judged) if judged[0].flags else 0)
    floor = _NEARLY_AS_GOOD * best.confidence
    rest = (
        other
        for other in judged
        if alternatives and set(other.flags) <= set(best.flags) and other.confidence >= floor
    )
    return [_with_target(sentence, each, to, backends) for each in (best, *rest)]


def _with_target(sentence: Sentence, judged: Translation, to: str, backends: Backends) -> Sentence:
    """The sentence with this translation, stressed as its source is."""
    target, links = in_script(plain_line(judged.text, to), to), judged.links or ()
    sentence = replace(sentence, target=target, links=links, confidence=judged.confidence)
    sentence = sentence.flagged(*judged.flags)
    if not target.words:
        return sentence
    return pronounced(
        transfer.carry(sentence, backends.options.prosody, backends.mapper()), backends
    )


def _kept(sentence: Sentence, answer: Translation, to: str, backends: Backends) -> Sentence:
    """A sentence that was said in the target language."""
    confidence = sentence.confidence * answer.confidence
    sentence = replace(sentence, target=plain_line("", to), confidence=confidence)
    sentence = copied(sentence).unplaced().flagged(*answer.flags)
    return pronounced(
        transfer.restyle(sentence, backends.options.prosody, backends.mapper()), backends
    )
