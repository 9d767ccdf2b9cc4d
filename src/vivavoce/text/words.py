"""Text into words and back, losing no character but surplus spaces."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from vivavoce.document import Word

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han: ICU has dictionaries or rules for them.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01\uff0c\uff1a\uff1b\uff1f"
    "\uff61-\uff9f\U00020000-\U0003ffff]"
)
_CHUNK = re.compile(r"(?:\S|(?<=\d)[\u00a0\u202f](?=\d))+")  # a no-break space may group digits
_FOREIGN = re.compile(r"((?:(?![(\[])[!-~¢-¥€°℃–À-ӿ％０-９Ａ-Ｚａ-ｚ￥])+)")
_KANA_WORD = re.compile("[\u3041-\u30ff]{1,4}")  # between spaces, as in ご はち ゼロ
_HIRAGANA = re.compile("[\u3041-\u309f]+")
_PARTICLES = frozenset(
    ["は", "が", "を", "に", "へ", "と", "で", "も", "の", "や", "か", "から", "まで", "より"]
)


def split_words(text: str, language: str) -> tuple[Word, ...]:
    """The words of a plain text. Punctuation clings to its word, even across a space."""
    words: list[Word] = []
    for chunk in _CHUNK.findall(text):
        for index, piece in enumerate(_segments(chunk, language)):
            word = Word(piece, joined=index > 0)
            if words and _belong_together(words[-1], word):
                words[-1] = replace(words[-1], text=join_words([words[-1], word]))
            else:
                words.append(word)
    return _attach_openers(words)


def join_words(words: Iterable[Word]) -> str:
    return "".join(word.text if word.joined else f" {word.text}" for word in words).lstrip()


@lru_cache(4096)  # Every step asks about every word, and most words recur.
def peel(text: str) -> tuple[str, str, str]:
    """A word's leading punctuation, its core and its trailing punctuation."""
    inside = [index for index, character in enumerate(text) if not _is_punctuation(character)]
    if not inside:
        return "", "", text
    first, last = inside[0], inside[-1] + 1
    return text[:first], text[first:last], text[last:]


def bare(text: str) -> str:
    """A word without case or clinging punctuation, for comparing and looking up."""
    return peel(text)[1].casefold()


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] in "PZ" and character != "&"


def _opens(text: str) -> bool:
    return all(
        unicodedata.category(character) in ("Ps", "Pi", "Zs") or character in "¿¡"
        for character in set(text)
    )


def _segments(chunk: str, language: str) -> Iterator[str]:
    if not _UNSPACED.search(chunk) or _KANA_WORD.fullmatch(peel(chunk)[1]):
        yield chunk
        return
    from icu4py.breakers import WordBreaker

    # ICU would also cut inside COVID-19, £13 and 3:30, which spaced text keeps whole.
    for index, run in enumerate(_FOREIGN.split(chunk)):
        yield from [run] if index % 2 else WordBreaker(run, language)


def _belong_together(previous: Word, word: Word) -> bool:
    if _opens(previous.text):
        return _opens(word.text)
    if not peel(word.text)[1]:
        return not _opens(word.text)
    # ICU cuts Japanese endings from their stems (飲|み|ま|せん); a stress covers them both.
    stem = previous.text
    return (
        word.joined
        and bool(_HIRAGANA.fullmatch(word.text))
        and _PARTICLES.isdisjoint([stem, word.text])
        and bool(_HIRAGANA.match(stem[-1]) or re.fullmatch("[\u4e00-\u9fff]", stem))
    )


def _attach_openers(words: list[Word]) -> tuple[Word, ...]:
    """Punctuation that is still alone goes to the next word or, at the end, to the last."""
    result: list[Word] = []
    for index, word in enumerate(words):
        last_alone = index == len(words) - 1 and not peel(word.text)[1]
        if result and (last_alone or not peel(result[-1].text)[1]):
            result[-1] = replace(result[-1], text=join_words([result[-1], word]))
        else:
            result.append(word)
    return tuple(result)
