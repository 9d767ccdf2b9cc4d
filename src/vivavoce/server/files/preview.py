"""One corrected sentence, said at once. Writing a long dub anew takes seconds."""

from dataclasses import replace
from itertools import zip_longest

from vivavoce.document import Document, Sentence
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
    [sentence] = pipeline.revise(replace(document, sentences=(sentence,)), {}).sentences
    # The next sentence is not spoken, but its start ends this one's slot.
    after = [replace(following, target=None)] if following else []
    excerpt = replace(document, sentences=(sentence.unplaced(), *after))
    (_, speech), *_ = pipeline.dub(excerpt)
    if speech is None:
        raise not_found(f"sentence {id} has no translation to say")
    return speech
