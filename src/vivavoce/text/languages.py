"""Language tags, and the facts about each language that `languages.tsv` holds."""

import csv
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from vivavoce.errors import OptionError


@dataclass(frozen=True, slots=True)
class Language:
    code: str  # without script or region
    name: str
    also: tuple[str, ...] = ()  # other names and codes that people type
    espeak: str | None = None  # the espeak-ng voice that reads it
    borrowed: bool = False  # that voice is another language's, so it has a foreign accent
    spaced: bool = True  # words are separated by spaces
    rtl: bool = False
    tonal: bool = False

    @property
    def whisper(self) -> str | None:
        """The code in Whisper's language token, or None if Whisper does not know the language."""
        return {"jv": "jw"}.get(self.code, self.code) if self.code in languages() else None

    @property
    def alpha3(self) -> str:
        """The ISO 639-2/T code, which MP4 tracks carry."""
        return _alpha3(self.code, "T")

    @property
    def alpha3_b(self) -> str:
        """The ISO 639-2/B code, which Matroska tracks carry."""
        return _alpha3(self.code, "B")


@cache
def languages() -> dict[str, Language]:
    """Whisper's languages, by code."""
    table = files(__package__).joinpath("languages.tsv").read_text(encoding="utf-8")
    return {
        row["code"]: Language(
            row["code"],
            row["name"],
            tuple(filter(None, row["also"].split(","))),
            row["espeak"] or None,
            borrowed="borrowed" in row["traits"],
            spaced="unspaced" not in row["traits"],
            rtl="rtl" in row["traits"],
            tonal="tonal" in row["traits"],
        )
        for row in csv.DictReader(table.splitlines(), delimiter="\t", restval="")
    }


@lru_cache(512)  # It is asked for every word, and more than once.
def base(tag: str) -> str:
    """The language of a tag without script or region: pt for pt-BR."""
    code = re.split("[-_]", tag)[0].casefold()
    return _codes().get(code, code)


def language(tag: str) -> Language:
    """The facts about a tag's language; one that is not listed gets the commonest."""
    code = base(tag)
    return languages().get(code) or Language(code, "an unnamed language" if code == "mis" else code)


@lru_cache(maxsize=256)
def normalize(tag: str) -> str:
    """The standard tag for what a person typed: fr for French or fra, pt-BR for pt_br."""
    if code := _codes().get(tag.strip().casefold()):
        return code
    import langcodes

    first, *rest = re.split("[-_]", tag.strip())
    typed = "-".join([_codes().get(first.casefold(), first), *rest])
    parsed = langcodes.Language.get(typed) if langcodes.tag_is_valid(typed) else None
    if parsed is None and len(typed) == 3 and _is_iso639_3(typed.lower()):
        return typed.lower()  # It is newer than the registry in langcodes.
    if parsed is None or parsed.language is None or not parsed.language.isalpha():
        raise OptionError(f"{tag!r} is not a language; give a code such as fr or pt-BR, or a name")
    code = base(parsed.extlangs[0] if parsed.extlangs else parsed.language)
    return "-".join(filter(None, [code, parsed.script, parsed.territory]))


@cache
def _codes() -> dict[str, str]:
    return {
        name.casefold(): entry.code
        for entry in languages().values()
        for name in (entry.code, entry.name, *entry.also)
    }


def _is_iso639_3(code: str) -> bool:
    import iso639

    return any(entry.part3 == code for entry in iso639.ALL_LANGUAGES)


def _alpha3(code: str, variant: str) -> str:
    import langcodes

    try:
        return langcodes.Language.get(code, normalize=False).to_alpha3(variant)
    except (LookupError, ValueError):
        return "und"
