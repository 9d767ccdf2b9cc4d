"""Which size of Whisper a language needs to be translated well, as the catalogue judges it."""

from vivavoce.models.catalogue import Model, catalogue
from vivavoce.text.languages import base, language


def better_whisper(name: str, spoken: str) -> Model | None:
    """The smallest Whisper that translates the language well, if the named one does not."""
    names = [model.name for model in catalogue("recognizer")]  # largest first
    enough = _smallest_for(spoken)
    if enough and name in names and names.index(name) > names.index(enough.name):
        return enough
    return None


def advice(name: str, spoken: str, *, named: bool = False) -> str | None:
    """What to tell the user if this Whisper translates the language poorly.

    One that they `named` is used at any quality, so another quality would not help.
    """
    poorly = f"{name} translates {language(spoken).name} poorly"
    if better := better_whisper(name, spoken):
        option = f"--recognizer {better.name}" if named else f"--quality {better.quality[0]}"
        return f"{poorly}; {option} uses a larger model that does better."
    if _smallest_for(spoken) or all(name != model.name for model in catalogue("recognizer")):
        return None
    return f"{poorly}, as every Whisper does; try a text model or an endpoint with --translator."


def _smallest_for(spoken: str) -> Model | None:
    sizes = catalogue("recognizer")
    return next((m for m in sizes if base(spoken) in m.details.get("adds", "").split()), None)
