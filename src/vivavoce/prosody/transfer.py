"""Gives a translation the stress, pauses and delivery of its source."""

from dataclasses import replace

from vivavoce.document import Delivery, Line, Profile, Sentence
from vivavoce.options import Prosody
from vivavoce.prosody import moving
from vivavoce.prosody.digits import link_digits
from vivavoce.prosody.mapper import Mapper, stress
from vivavoce.text.languages import language
from vivavoce.text.marks import make_line
from vivavoce.text.punctuation import asks

_GLOBAL = Mapper()
_PACES = (0.7, 1.35)  # Beyond these a voice drawls or gabbles.
_GAINS_DB = (-9.0, 6.0)
_PITCHES_ST = (-1.5, 3.0)  # Further from its own pitch, a voice sounds like another person.
_LEAST_PITCH_ST = 0.8
_HIGHEST_RISE_ST = 8.0
_ASKING_RISE_ST = 6.0  # asks a question, whatever the text says


def carry(sentence: Sentence, prosody: Prosody = "full", mapper: Mapper = _GLOBAL) -> Sentence:
    """Mark the stress of a linked, plain translation, and plan how a voice is to say it."""
    if not sentence.target:
        return sentence
    target, links = link_digits(sentence.source, sentence.target, sentence.links)
    words = list(target.words)
    for place, origin in moving.origins(sentence.source, target, links).items():
        words[place] = replace(words[place], emphasis=origin.emphasis)
    marked = replace(sentence, target=make_line(words, target.language), links=links)
    return restyle(marked, prosody, mapper)


def restyle(sentence: Sentence, prosody: Prosody = "full", mapper: Mapper = _GLOBAL) -> Sentence:
    """Plan how to say a linked translation. Its marks stand, since a person may have set them."""
    source, target, links = sentence.source, sentence.target, sentence.links
    if not target:
        return sentence
    pauses = moving.pauses(source, target, links)
    words = [replace(w, pause_s=s) for w, s in zip(style(target).words, pauses, strict=True)]
    weak = {}
    for place, origin in moving.origins(source, target, links).items():
        if origin.stressed == words[place].stressed:
            weak[place] = moving.weak_share(origin, source)
            words[place] = replace(words[place], profile=mapper(origin, words[place], weak[place]))
    line = replace(target, words=moving.deaccented(words, weak), delivery=_delivery(source, target))
    return replace(sentence, target=_limit(line, prosody))


def style(line: Line, prosody: Prosody = "full") -> Line:
    """Plan how to say a line whose stress was typed as *marks*."""
    words = [replace(word, profile=stress(word) if word.stressed else None) for word in line.words]
    return _limit(replace(line, words=moving.deaccented(words, {})), prosody)


def _delivery(source: Line, target: Line) -> Delivery:
    heard = source.delivery
    # In a tone language a final rise may be the last word's tone.
    by_intonation = heard.rise_st >= _ASKING_RISE_ST and not language(source.language).tonal
    question = by_intonation or any(asks(line.text, line.language) for line in (source, target))
    pitch_st = heard.pitch_st if abs(heard.pitch_st) >= _LEAST_PITCH_ST else 0.0
    return replace(
        heard,
        pace=_within(heard.pace, *_PACES),
        gain_db=_within(heard.gain_db, *_GAINS_DB),
        rise_st=min(heard.rise_st, _HIGHEST_RISE_ST) if question else 0.0,
        pitch_st=_within(pitch_st, *_PITCHES_ST),
    )


def _limit(line: Line, prosody: Prosody) -> Line:
    """Kano's three systems. The marks stay in all, since they belong to the text."""
    if prosody == "full":
        return line
    if prosody == "off":
        words = (replace(word, profile=None, pause_s=0.0, deaccent=0.0) for word in line.words)
        return replace(line, words=tuple(words), delivery=Delivery())
    words = (
        replace(word, profile=word.profile and Profile(word.profile.stretch), deaccent=0.0)
        for word in line.words
    )
    timing = Delivery(pace=line.delivery.pace, absolute_pace=line.delivery.absolute_pace)
    return replace(line, words=tuple(words), delivery=timing)


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
