"""The world's languages by name, from the ISO 639-3 tables."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from rapidfuzz import fuzz, process

from vivavoce.errors import OptionError, excerpt
from vivavoce.text.languages import languages, normalize

_CLOSE = 75  # of 100: Mboshi is 91 from the standard's Mbosi
_QUALIFIER = re.compile(r" \(.*")  # as in Ainu (Japan)


@dataclass(frozen=True, slots=True)
class LanguageMatch:
    tag: str
    name: str
    exact: bool  # what was typed is its code or one of its names


def language_name(tag: str) -> str:
    """The English name of a standard tag's language, with any script or region after it."""
    code, _, rest = tag.partition("-")
    if tag in _names() or not rest:
        return _names().get(tag, [tag])[0]
    return f"{language_name(code)} ({rest})"


def search_languages(typed: str, limit: int = 8) -> list[LanguageMatch]:
    """The exact matches, then names with a word that begins so, then names that are close."""
    index, key = _index(), _key(typed)
    if not key:
        return []
    exact = [*_coded(typed), *index.get(key, [])]
    begun = sorted((name for name in index if f" {key}" in f" {name}"), key=len)
    close = process.extract(key, list(index), scorer=fuzz.ratio, limit=limit, score_cutoff=_CLOSE)
    others = [code for name in [*begun, *(name for name, *_ in close)] for code in index[name]]
    others.sort(key=lambda code: not (code in languages() and _key(_names()[code][0]) in begun))
    tags = list(dict.fromkeys([*exact, *others]))[:limit]
    return [LanguageMatch(tag, language_name(tag), tag in exact) for tag in tags]


def find_language(typed: str) -> str:
    """The tag for a code or a name. If it could be several languages, the error lists them.

    A code has one case, so "ga" is Irish, while "Ga" may also be the language of Accra.
    """
    typed = typed.strip()
    if not (typed.istitle() and len(typed) <= 3) and (coded := _coded(typed)):
        return coded[0]
    matches = search_languages(typed)
    exact = [match for match in matches if match.exact]
    if len(exact) == 1:
        return exact[0].tag
    cause = "could be several languages" if exact else "is not a language's name or code"
    choices = ", ".join(f"{match.tag} for {match.name}" for match in exact or matches[:4])
    advice = f"give {choices}" if exact else f"did you mean {choices}?"
    if not matches:
        advice = "give its ISO 639-3 code, or mis if it has none"
    raise OptionError(f"{excerpt(typed)!r} {cause}; {advice}")


def _coded(typed: str) -> list[str]:
    """The standard form of a tag, if it is one. `normalize` also knows some names."""
    with suppress(OptionError):
        return [normalize(typed)]
    return []


def _key(name: str) -> str:
    """Without case, accents and punctuation, which few people know or can type."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(
        re.sub(r"[-,()]", " ", re.sub("['’ʼ]", "", "".join(letters))).casefold().split()
    )


@cache
def _names() -> dict[str, list[str]]:
    """Each tag's names, the usual one first."""
    import iso639

    names = {code: [entry.name, *entry.also] for code, entry in languages().items()}
    # Retired codes are left out, and so are special ones but for "uncoded".
    for entry in sorted(iso639.ALL_LANGUAGES, key=lambda entry: entry.part3):
        if entry.status == "A" and (entry.scope != "S" or entry.part3 == "mis"):
            code = normalize(entry.part1 or entry.part3)
            others = (name.print for name in entry.other_names or ())
            names.setdefault(code, []).extend([entry.name, *others])
    return names


@cache
def _index() -> dict[str, list[str]]:
    """The codes of the languages that have each name."""
    index: dict[str, list[str]] = {}
    for code, names in _names().items():
        for key in {_key(form) for name in names for form in (name, _QUALIFIER.sub("", name))}:
            index.setdefault(key, []).append(code)
    return dict(sorted(index.items()))
