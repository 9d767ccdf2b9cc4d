"""What happens to each sentence once it is heard: translated, linked, styled and spoken."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from vivavoce.assembly import Assembly
from vivavoce.document import Flag, Line, Sentence
from vivavoce.memo import Record, remembered
from vivavoce.prosody import transfer
from vivavoce.protocols import Memo, Speech, Translation, Utterance, Voice
from vivavoce.text.languages import base
from vivavoce.text.marks import make_line, plain_line, plain_text
from vivavoce.text.meaning.checks import checks
from vivavoce.text.script import to_script

_CHECKED = (Flag.NUMBER, Flag.NEGATION, Flag.UNTRANSLATED, Flag.GLOSSARY)


def translated(
    stages: Assembly,
    utterances: Sequence[Utterance],
    context: Sequence[Sentence] = (),
    memo: Memo | None = None,
    *,
    choices: bool = False,
) -> list[list[Sentence]]:
    """For each utterance, its sentence with the best translation, and then any other `choices`."""
    to = stages.options.to
    if to is None:
        return [[utterance.sentence] for utterance in utterances]
    results = []
    answers = _translations(stages, utterances, to, context, memo)
    for utterance, answer in zip(utterances, answers, strict=True):
        others = (replace(answer, text=text, links=None) for text in answer.alternatives if choices)
        best, *rest = (_styled(stages, utterance.sentence, t, to) for t in (answer, *others))
        results.append([best, *(other for other in rest if set(other.flags) <= set(best.flags))])
    return results


def corrected(stages: Assembly, utterance: Utterance) -> Utterance:
    """With the glossary's terms in place of their wrong variants."""
    if not stages.terms:
        return utterance
    source = stages.terms.corrected(utterance.sentence.source)
    return replace(utterance, sentence=replace(utterance.sentence, source=source))


def restyled(stages: Assembly, sentence: Sentence) -> Sentence:
    """A sentence whose target a person edited, with new links, profiles and checks."""
    source, target = sentence.source, sentence.target
    assert target
    flags = tuple(flag for flag in sentence.flags if flag not in _CHECKED)
    sentence = replace(sentence, links=stages.linker().link([(source, target)])[0], flags=flags)
    sentence = sentence.flagged(*checks(source, target)) if target.words else sentence
    return pronounced(stages, transfer.restyle(sentence, stages.options.prosody, stages.mapper()))


def pronounced(stages: Assembly, sentence: Sentence) -> Sentence:
    """With the glossary's respellings in its target, and no others."""
    if not (stages.terms and sentence.target):
        return sentence
    words = tuple(replace(word, spoken=None) for word in sentence.target.words)
    return replace(sentence, target=stages.terms.pronounced(replace(sentence.target, words=words)))


def spoken(voice: Voice, line: Line, pitch_hz: float | None, memo: Memo | None) -> Speech:
    def say() -> Record:
        speech = voice.speak(line, pitch_hz)
        said = speech.line
        times = [[word.start, word.end] for word in said.words]
        return [speech.rate, said.start, said.end, times], speech.samples

    key = (voice.name, pitch_hz, line.language, line.words, line.delivery)
    (rate, start, end, times), samples = remembered(memo, key, say)
    assert samples is not None
    words = (replace(w, start=a, end=b) for w, (a, b) in zip(line.words, times, strict=True))
    return Speech(samples, rate, replace(line, start=start, end=end, words=tuple(words)))


def is_kept(sentence: Sentence) -> bool:
    """Whether it was said in the target language already, in just the target's words and stress."""
    source, target = sentence.source, sentence.target
    if not (target and target.words) or base(target.language) != base(source.language):
        return False
    return target.text == _in_script(source, target.language).text


def echoed(sentence: Sentence) -> Sentence:
    """With the source as its target, times and all, in the target's script."""
    assert sentence.target
    target = _in_script(sentence.source, sentence.target.language)
    return replace(sentence, target=target, links=tuple((i, i) for i in range(len(target.words))))


def silenced(sentence: Sentence) -> Sentence:
    """With no times in a dub."""
    if sentence.target is None:
        return sentence
    words = tuple(replace(word, start=None, end=None) for word in sentence.target.words)
    return replace(sentence, target=replace(sentence.target, start=None, end=None, words=words))


def _in_script(line: Line, to: str) -> Line:
    written = make_line((replace(w, text=to_script(w.text, to)) for w in line.words), to)
    return replace(line, language=to, text=written.text, words=written.words)


def _translations(
    stages: Assembly,
    batch: Sequence[Utterance],
    to: str,
    context: Sequence[Sentence],
    memo: Memo | None,
) -> list[Translation]:
    def translate() -> Record:
        return [astuple(t) for t in stages.translating.translate(batch, to, context)], None

    # The memo's owner starts afresh when the options change, so only the input is in the key.
    said = [(plain_text(u.sentence.source), u.sentence.source.start, u.english) for u in batch]
    answers, _ = remembered(memo, (said, to), translate)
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


def _styled(stages: Assembly, sentence: Sentence, translation: Translation, to: str) -> Sentence:
    source, target = sentence.source, _worded(translation, to)
    confidence = sentence.confidence * translation.confidence
    sentence = replace(sentence, target=target, links=(), confidence=confidence)
    sentence = sentence.flagged(*translation.flags)
    if not target.words:
        return sentence
    prosody, mapper = stages.options.prosody, stages.mapper()
    said = plain_text(source)
    if base(source.language) == base(to) and translation.text in (said, to_script(said, to)):
        return pronounced(stages, transfer.restyle(silenced(echoed(sentence)), prosody, mapper))
    links = translation.links
    if links is None:
        links = stages.linker().link([(source, target)])[0]
    sentence = replace(sentence, links=links).flagged(*checks(source, target))
    return pronounced(stages, transfer.carry(sentence, prosody, mapper))


def _worded(translation: Translation, to: str) -> Line:
    """In the script that was asked for. Words that are linked must stay the same words."""
    if translation.links is None:
        return plain_line(to_script(translation.text, to), to)
    return _in_script(plain_line(translation.text, to), to)
