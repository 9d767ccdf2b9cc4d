"""What the whole listening step makes of recordings that behave like broadcasts and films.

Usage: python benchmarks/listening.py DATA [--dev] [STUDY...]

The studies are loud, speechless, fast, mandarin, aishell, speakers and turns.
It runs Whisper small with every other option at its default, but for the language.
material.py makes the recordings. With --dev it runs on the half on which methods are chosen.
"""

import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from joined import reference_events
from material import Material
from material import scene as joined_scene
from scipy.optimize import linear_sum_assignment
from whisper_noise import theirs as peer

from vivavoce import Pipeline
from vivavoce.evaluate.metrics.text import errors
from vivavoce.listen.diarization import Diarizer
from vivavoce.listen.segmentation import Segmenter, chunks
from vivavoce.models.store import Store
from vivavoce.protocols import RATE
from vivavoce.text.marks import plain_text
from vivavoce.text.punctuation import Event, closed
from vivavoce.text.script import to_script
from vivavoce.text.words import split_words

COLLAR_S = 0.3

pipeline = cache(lambda: Pipeline(recognizer="small"))


def hear(scene, **options):
    listener = pipeline().replace(language=scene.language or None, **options)
    return listener.run((scene.samples, RATE)).sentences


def words_of(sentences):
    return [word for sentence in sentences for word in sentence.source.words]


def mistakes(scene, sentences):
    said = " ".join(text for *_, text in scene.lines)
    heard = " ".join(plain_text(sentence.source) for sentence in sentences)
    return errors(said, heard, scene.language, "character" if scene.language == "zh" else "word")


def loud(material):
    """A line is lost if no word's middle falls in it, and no flagged sentence overlaps it."""
    lost = flagged = lines = 0
    for scene in material.loud():
        sentences = hear(scene)
        middles = [(word.start + word.end) / 2 for word in words_of(sentences)]
        flags = [sentence.source for sentence in sentences if sentence.flags]
        wordless = [(a, b) for a, b, *_ in scene.lines if not any(a < t < b for t in middles)]
        gone = [(a, b) for a, b in wordless if not any(f.start < b and a < f.end for f in flags)]
        lost, flagged = lost + len(gone), flagged + len(wordless) - len(gone)
        lines += len(scene.lines)
        print(f"  {scene.name}: {len(gone)} lost; errors and words {mistakes(scene, sentences)}")
    print(f"loud: of {lines} lines, {lost} are lost and {flagged} have only a flag")


def speechless(material):
    scenes = list(material.speechless())
    heard = {scene.name: hear(scene) for scene in scenes}
    for name, sentences in heard.items():
        if sentences:
            print(f"  {name}: {[(s.source.text, *map(str, s.flags)) for s in sentences]}")
    worded = sum(bool(words_of(sentences)) for sentences in heard.values())
    print(f"speechless: of {len(scenes)} sounds, {worded} got words")


def boundary_counts(scene, sentences):
    """Right cuts, cuts, and true boundaries, with the true text aligned to the words heard."""
    texts = [text for *_, text in scene.lines]
    if scene.name != "ljspeech":  # Its clips end anywhere, and the others at a sentence's end.
        texts = [closed(text, scene.language) for text in texts]
        texts = [text[0].upper() + text[1:] for text in texts]
    events = reference_events(words_of(sentences), split_words(" ".join(texts), scene.language))
    wanted = set(np.flatnonzero(np.array(events[:-1]) == Event.SENTENCE))
    cuts = set(np.cumsum([len(s.source.words) for s in sentences if s.source.words])[:-1] - 1)
    return np.array([len(cuts & wanted), len(cuts), len(wanted)])


def boundaries(name, scenes):
    total = np.zeros(3, int)
    for scene in scenes:
        sentences = hear(scene)
        right, cuts, wanted = counts = boundary_counts(scene, sentences)
        total += counts
        print(
            f"  {scene.name}: F1 {2 * right / (cuts + wanted):.2f} ({right} of {cuts} cuts, "
            f"{wanted} true); errors and units {mistakes(scene, sentences)}"
        )
    print(f"{name}: boundary F1 {2 * total[0] / total[1:].sum():.3f} on {total[2]} boundaries")


def fast(material):
    boundaries("fast", material.fast())


def mandarin(material):
    boundaries("mandarin", material.mandarin())


def aishell(material):
    """Character errors on one reader's clips, joined with pauses, beside faster-whisper's."""
    rows = material.rows("mandarin", speaker="S0150")
    reading = joined_scene("aishell", rows[:40] if material.dev else rows[125:], (0.25, 0.9))
    said = "".join(row[-1] for row in reading.lines)
    ours = "".join(plain_text(sentence.source) for sentence in hear(reading))
    for name, text in (("ours", ours), ("faster-whisper", peer("zh")(reading.samples))):
        wrong, length = errors(said, to_script(text, "zh"), "zh", "character")
        print(f"aishell, {name}: CER {wrong / length:.1%} of {length} characters")


def confusion(spans, lines):
    """Seconds of the spans that go to the wrong speaker under the best naming, and all seconds.

    Spans outside the reference's turns are left out; in overlap, either speaker is right.
    """
    ours, theirs = (sorted({row[2] for row in rows}) for rows in (spans, lines))
    shared, total = np.zeros((len(ours), len(theirs))), 0.0
    for start, end, speaker in spans:
        names = {name for a, b, name, _ in lines if a <= (start + end) / 2 <= b}
        total += (end - start) * bool(names)
        for name in names:
            shared[ours.index(speaker), theirs.index(name)] += end - start
    return total - shared[linear_sum_assignment(-shared)].sum(), total


def ended_changes(scene, sentences):
    """How many changes of speaker have the end of a sentence within the collar, and how many.

    The last two numbers leave out the turns that begin while another goes on, since
    one channel's sentences cannot overlap.
    """
    cuts = [(one.source.end, other.source.start) for one, other in pairwise(sentences)]
    hits, clear = [], []
    for one, other in pairwise(scene.lines):
        if one[2] != other[2]:
            hits.append(any(x - COLLAR_S <= other[0] and one[1] <= y + COLLAR_S for x, y in cuts))
            if all(
                end - other[0] <= COLLAR_S for start, end, *_ in scene.lines if start < other[0]
            ):
                clear.append(hits[-1])
    return sum(hits), len(hits), sum(clear), len(clear)


def speakers(material):
    for group in (material.conversations, material.call, material.meetings):
        results = []
        for scene in group():
            sentences = hear(scene)
            spans = [(w.start, w.end, s.speaker) for s in sentences for w in s.source.words]
            found, true = (len({row[2] for row in rows}) for rows in (spans, scene.lines))
            wrong, total = confusion(spans, scene.lines)
            results.append([wrong, total, found == true, *ended_changes(scene, sentences)])
            print(f"  {scene.name}: {found} of {true} speakers; {wrong:.1f} of {total:.0f} s wrong")
        wrong, total, right, ended, changes, ended_clear, clear = np.sum(results, axis=0)
        print(
            f"{group.__name__}: confusion {wrong / total:.1%} of {total:.0f} s of words; "
            f"right count in {right:.0f} of {len(results)}; "
            f"{ended:.0f} of {changes:.0f} changes end a sentence, "
            f"and {ended_clear:.0f} of the {clear:.0f} without overlap"
        )


def turns(material):
    """The first pass alone, which is quick: its segments stand in for the words."""
    segmenter = Segmenter(Store())
    made = material.exchanges, material.panels, material.interviews, material.monologues
    for group in (material.conversations, *made, material.call, material.meetings):
        results = []
        for scene in group():
            (heard,) = Diarizer(segmenter).diarize([chunks([scene.samples], 0)], whole=True)
            spans = [(*span, name) for span, name in zip(heard.spans, heard.speakers, strict=True)]
            found, true = (len({row[2] for row in rows}) for rows in (spans, scene.lines))
            wrong, total = confusion(spans, scene.lines)
            results.append([wrong, total, found == true])
            print(f"  {scene.name}: {found} of {true} speakers; {wrong:.1f} of {total:.0f} s wrong")
        wrong, total, right = np.sum(results, axis=0)
        print(
            f"{group.__name__}: confusion {wrong / total:.1%} of {total:.0f} s of segments; "
            f"right count in {right:.0f} of {len(results)}"
        )


if __name__ == "__main__":
    studies = (loud, speechless, fast, mandarin, aishell, speakers, turns)
    for study in [study for study in studies if study.__name__ in sys.argv] or studies:
        study(Material(Path(sys.argv[1]), "--dev" in sys.argv))
