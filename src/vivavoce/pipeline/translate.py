"""Step 2: each sentence gets a translation, links between the words, and its source's stress."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial
from itertools import chain, islice

from vivavoce.cache import Record, cached
from vivavoce.document import Flag, Line, Sentence
from vivavoce.parallel import ordered_map
from vivavoce.pipeline.context import RunContext
from vivavoce.pipeline.selection import Backends
from vivavoce.prosody import transfer
from vivavoce.protocols import Translation, Utterance
from vivavoce.text.languages import base
from vivavoce.text.marks import plain_line, plain_text
from vivavoce.text.meaning.checks import checks
from vivavoce.text.same_language import copied, in_script
from vivavoce.text.script import to_script

Candidates = Sequence[Sentence]
"""One sentence with its best translation, and then with any that are nearly as good."""

_Batch = tuple[list[Utterance], tuple[Sentence, ...]]

_AHEAD = 16  # translations under way, so that one which is decoded anew does not hold up the rest


def translate(
    utterances: Iterable[Utterance], context: RunContext, *, batch: int, alternatives: bool
) -> Iterator[Candidates]:
    """Without a target language, the sentences are only numbered and held to the glossary."""
    backends, to = context.backends, context.options.to

    def work(job: _Batch) -> list[Candidates]:
        context.check_cancelled()
        sentences = [utterance.sentence for utterance in job[0]]
        if to is None or all(sentence.not_understood for sentence in sentences):
            return [[sentence] for sentence in sentences]
        return [
            _candidates(sentence, answer, to, backends, alternatives)
            for sentence, answer in zip(sentences, _translations(job, to, context), strict=True)
        ]

    corrected = map(partial(_corrected, backends), utterances)
    return chain.from_iterable(ordered_map(work, _batches(corrected, batch, context), _AHEAD))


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


def _batches(utterances: Iterable[Utterance], size: int, context: RunContext) -> Iterator[_Batch]:
    """Numbered utterances, with the sentences before them."""
    numbered = (
        replace(u, sentence=replace(u.sentence, id=u.sentence.id or number))
        for number, u in enumerate(utterances, 1)
    )
    history = context.session.history
    while batch := list(islice(numbered, size)):
        yield batch, tuple(history)
        history.extend(u.sentence for u in batch if not u.sentence.not_understood)


def _translations(job: _Batch, to: str, context: RunContext) -> list[Translation]:
    batch, before = job

    def work() -> Record:
        return list(map(astuple, context.backends.translators.translate(batch, to, before))), None

    # The cache's owner starts afresh when the options change, so they are not in the key.
    said = [(plain_text(u.sentence.source), u.sentence.source.start) for u in batch]
    answers, _ = cached(context.cache, "translation", (said, to, context.models), work)
    return [
        Translation(
            text,
            confidence,
            tuple(map(Flag, flags)),
            None if links is None else tuple((i, j) for i, j in links),
            tuple(alternatives),
        )
        for text, confidence, flags, links, alternatives in answers
    ]


def _candidates(
    sentence: Sentence, answer: Translation, to: str, backends: Backends, alternatives: bool
) -> Candidates:
    others = (replace(answer, text=t, links=None) for t in answer.alternatives if alternatives)
    best, *rest = (_with_target(sentence, one, to, backends) for one in (answer, *others))
    return [best, *(other for other in rest if set(other.flags) <= set(best.flags))]


def _with_target(sentence: Sentence, answer: Translation, to: str, backends: Backends) -> Sentence:
    """The sentence with this translation, which is linked, checked and stressed."""
    source, target = sentence.source, _target_line(answer, to)
    confidence = sentence.confidence * answer.confidence
    sentence = replace(sentence, target=target, links=(), confidence=confidence)
    sentence = sentence.flagged(*answer.flags)
    if not target.words:
        return sentence
    prosody, mapper = backends.options.prosody, backends.mapper()
    said = plain_text(source)
    if base(source.language) == base(to) and answer.text in (said, to_script(said, to)):
        return pronounced(transfer.restyle(copied(sentence).unplaced(), prosody, mapper), backends)
    links = answer.links
    if links is None:
        links = backends.translators.linker().link([(source, target)])[0]
    sentence = replace(sentence, links=links).flagged(*checks(source, target))
    return pronounced(transfer.carry(sentence, prosody, mapper), backends)


def _target_line(answer: Translation, to: str) -> Line:
    """In the script that was asked for. Words that are linked must stay the same words."""
    if answer.links is None:
        return plain_line(to_script(answer.text, to), to)
    return in_script(plain_line(answer.text, to), to)
