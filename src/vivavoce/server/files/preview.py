"""One corrected sentence, said at once. Writing a long dub anew takes seconds."""

from dataclasses import replace
from itertools import zip_longest

from vivavoce.document import Document, Sentence, Speaker
from vivavoce.dub.timeline import Timeline
from vivavoce.jobs.edits import revise
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import Speech
from vivavoce.server.refusals import not_found


def numbered(document: Document, id: int) -> tuple[Sentence, Sentence | None]:
    """The sentence with this id, and the one after it."""
    for sentence, following in zip_longest(document.sentences, document.sentences[1:]):
        if sentence.id == id:
            return sentence, following
    raise not_found(f"there is no sentence {id}")


def preview(document: Document, id: int, pipeline: Pipeline) -> Speech:
    """With its edits followed through, and hurried as its place in the dub would have it."""
    sentence, following = numbered(document, id)
    [sentence] = revise(replace(document, sentences=(sentence,)), pipeline, {}).sentences
    if not (sentence.target and sentence.target.words):
        raise not_found(f"sentence {id} has no translation to say")
    speaker = document.speakers.get(sentence.speaker, Speaker())
    taken = [other.voice for other in document.speakers.values() if other.voice]
    voice = pipeline.voice(sentence.target.language, speaker, taken)
    timeline = Timeline(pipeline.options.timing, end=document.media.duration)
    until = following.source.start if following else None
    line = timeline.place([pipeline.restyle(sentence)], voice, until).target
    assert line
    return voice.speak(line, speaker.pitch_hz)
