"""Grapheme-to-phoneme conversion that keeps each phoneme's word."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from vivavoce.document import Word
from vivavoce.text.languages import base, language
from vivavoce.text.pronunciation.espeak import ipa
from vivavoce.text.words import join_words, peel

STOPS = frozenset(".?!")
MARKS = STOPS | frozenset(",;:")
VOWELS = frozenset("aeiouyæøœɐɑɒɔɘəɚɛɜɞɤɨɪɯɵɶʉʊʌʏᵻäAIOQWY")  # The capitals are Kokoro's.
_PUNCTUATION = str.maketrans("。…।؟、،؛—–", "...?,,;,,")
_ACCENTS = {"en-GB": "en", "es-419": "es-419", "es-MX": "es-419", "pt": "pt-br", "pt-BR": "pt-br"}
_UNCOUNTED = r"(?=\s(?:virgule|à|aux?|et|ou|en|de|du|des|contre|sur|dans|avec|par|les?|la)\b)"
_RESPELLINGS = {
    # espeak-ng takes these letters for the article.
    "en": [(r"(?<=\b[A-Z]-)A\b|(?<=\b[A-Z]\s)A(?=\s[A-Z])|(?<=\w\s)A(?=\s[a-z])", "eigh")],
    # It drops or links a number's last sound as if a noun followed, and does not link "cent ans".
    "fr": [
        (rf"\b([sd])ix{_UNCOUNTED}", r"\1isse"),
        (rf"\bhuit{_UNCOUNTED}", "huite"),
        (r"(?<!quatre-)vingt(?=-(?:sisse|huite))", "vinte"),
        (r"(?<=-)un(?=\s(?:à|aux?|et|ou|en|avec)\b)", "hun"),
        (r"\bcent(?=\s(?:ans|euros)\b)", "cente"),
        (r"(?<=[in])ti(?=ème)", "tti"),  # It reads the t of "trentième" as that of "patient".
    ],
}


class Phone(NamedTuple):
    """One character of IPA, a space, or a punctuation mark."""

    symbol: str
    word: int


def symbols_of(phones: Sequence[Phone]) -> str:
    return "".join(phone.symbol for phone in phones)


def espeak_voice(tag: str) -> str:
    """The espeak-ng voice that reads a language; it may be one that espeak-ng lacks."""
    return _ACCENTS.get(tag) or language(tag).espeak or base(tag)


def pronounce(words: Sequence[Word], voice: str, keep: str = "") -> list[Phone]:
    """Phonemes by an espeak-ng voice. `keep` is as for `ipa`.

    In a sentence words are linked and weakened, and espeak's spaces are not the text's. So the
    sentence is read whole, and then matched to its words as each is read alone.
    """
    words = _respelled(words, voice)
    alone = [ipa(word.text, voice, keep) for word in words]
    return attribute(words, ipa(join_words(words), voice, keep), alone)


def _respelled(words: Sequence[Word], voice: str) -> Sequence[Word]:
    """With other spellings for the numbers and letters that espeak-ng would misread."""
    text = "\n".join(word.text.replace("\n", " ") for word in words)
    for pattern, spelling in _RESPELLINGS.get(voice[:2], ()):
        text = re.sub(pattern, spelling, text)
    return [replace(word, text=new) for word, new in zip(words, text.split("\n"), strict=False)]


def attribute(words: Sequence[Word], sentence: str, alone: Sequence[str]) -> list[Phone]:
    """Share a sentence's phonemes out among its words, and add their punctuation."""
    owners = [index for index, phonemes in enumerate(alone) for _ in f"{phonemes} "]
    sounds = [""] * len(words)
    reference = "".join(f"{phonemes} " for phonemes in alone)
    for symbol, position in zip(sentence, align(sentence, reference), strict=True):
        sounds[owners[position]] += symbol
    return punctuate(words, list(map(_strong, words, sounds, alone)))


def _strong(word: Word, sound: str, alone: str) -> str:
    """A stressed word has a stressed vowel, even if it is one that a sentence usually weakens."""
    vowel = next((symbol for symbol in alone.rpartition("ˈ")[2] if symbol in VOWELS), "")
    if not (word.stressed and vowel) or "ˈ" in sound:
        return sound
    if vowel not in sound:  # It was reduced. Otherwise the sentence's form stays, with any liaison.
        sound = sound.replace(sound.strip(), alone.replace("ˈ", ""), 1)
    return sound.replace("ˌ", "").replace(vowel, "ˈ" + vowel, 1)


def punctuate(words: Sequence[Word], sounds: Sequence[str]) -> list[Phone]:
    """Each word's phonemes, then its punctuation. The last word ends with a mark in any case.

    A space belongs to the word after it, since that is where voices begin its first sound.
    """
    phones: list[Phone] = []
    spaced = False
    for index, (word, sound) in enumerate(zip(words, sounds, strict=True)):
        for symbol in sound:
            if symbol == " ":
                spaced = True
                continue
            phones += [Phone(" ", index)] * (spaced and bool(phones)) + [Phone(symbol, index)]
            spaced = False
        mark = closing_mark(word) or ("." if index == len(words) - 1 else "")
        if mark and phones:
            if phones[-1].symbol in MARKS:
                phones.pop()
            phones += [Phone(mark, phones[-1].word)] if phones else []
            spaced = True
    return phones


def closing_mark(word: Word) -> str:
    """The mark that shapes the melody after a word; a pause counts as a comma."""
    trail = unicodedata.normalize("NFKC", peel(word.text)[2].translate(_PUNCTUATION))
    found = next((mark for mark in "?!.;:," if mark in trail), "")
    return found or ("," if word.pause_s > 0 or " -" in trail else "")


def align(sequence: str, reference: str) -> list[int]:
    """For each character of a sequence, the position of its counterpart in the reference."""
    positions = []
    for edit in Levenshtein.opcodes(sequence, reference):
        first, last = edit.dest_start, edit.dest_end
        for offset in range(edit.src_end - edit.src_start):
            if last > first:
                positions.append(first + offset)
            else:  # An extra sound before a space is a liaison, and stays with its word.
                positions.append(min(first, len(reference) - 1))
    return positions
