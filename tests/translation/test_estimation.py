from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce import Pipeline, plugins
from vivavoce.document import Document, Flag, Sentence
from vivavoce.dub.timeline import Timeline
from vivavoce.models.store import Store
from vivavoce.parallel import once
from vivavoce.protocols import Translation
from vivavoce.text.marks import plain_line
from vivavoce.translation.estimation import QualityEstimator
from vivavoce.translation.links import WordLinker

FAREWELL = "Elle lui a dit un dernier adieu à la gare, puis elle est rentrée à la maison."
GOOD = "She said a last farewell to him at the station, then she went home."


@pytest.fixture(scope="module")
def judge():
    linker = WordLinker.load(Store())

    def judged(text, english, language="fr", **facts):
        sentence = Sentence(plain_line(text, language))
        return QualityEstimator(lambda: linker)(sentence, Translation(english, **facts), "en")

    return judged


@pytest.mark.parametrize(
    "wrong",
    [
        GOOD.replace("farewell", "radio"),
        "She said a last farewell to him at the station.",
        f"{GOOD} Thanks for watching, and please subscribe.",
    ],
)
def test_meaning_that_is_changed_dropped_or_added_is_flagged(judge, wrong):
    good, bad = (judge(FAREWELL, text, confidence=0.75) for text in (GOOD, wrong))
    assert (good.flags, bad.flags) == ((), (Flag.MEANING,))
    assert good.confidence > bad.confidence + 0.1


def test_a_translation_of_a_transcript_that_was_a_guess_is_flagged():
    judge = QualityEstimator(once(lambda: WordLinker.load(Store())))
    guessed = Sentence(plain_line(FAREWELL, "fr"), confidence=0.01)
    assert judge(guessed, Translation(GOOD, 0.75), "en").flags == (Flag.MEANING,)


def test_a_persons_wording_and_an_unknown_language_are_not_second_guessed(judge):
    assert judge(FAREWELL, "Off she went.", approved=True).flags == ()
    assert judge("Ninaenda sokoni kesho asubuhi.", "I go to market tomorrow.", "sw").flags == ()


def test_a_negation_must_bear_on_the_same_words(judge):
    said = "Il ne faut pas prendre ce médicament le matin, mais vous pouvez boire du café."
    right = "You must not take this medicine in the morning, but you can drink coffee."
    moved = "You must take this medicine in the morning, but you cannot drink coffee."
    assert Flag.NEGATION not in judge(said, right).flags
    assert Flag.NEGATION in judge(said, moved).flags


@given(st.text("pas non İé\u0301\u200b'.,不1", max_size=20), st.text("not İ\u0958'.1", max_size=20))
def test_any_texts_get_a_probability(judge, text, english):
    assert 0 <= judge(text, english).confidence <= 1


def translated(monkeypatch, language, answers, speak=False):
    scripted = SimpleNamespace(
        name="scripted", translate=lambda run, *_: [answers[u.sentence.source.text] for u in run]
    )
    monkeypatch.setattr(plugins, "find", lambda kind, name: name and (lambda: scripted))
    sentences = [Sentence(plain_line(text, language)) for text in answers]
    return Pipeline(to="en", translator="scripted").run(sentences, speak=speak).sentences


def test_a_flagged_translation_gives_way_to_a_better_alternative(monkeypatch):
    dropped = Translation("She said a last farewell.", 0.8)
    [kept] = translated(monkeypatch, "fr", {FAREWELL: dropped})
    [mended] = translated(monkeypatch, "fr", {FAREWELL: replace(dropped, alternatives=(GOOD,))})
    assert kept.flags == (Flag.MEANING,)
    assert (mended.target.text, mended.flags) == (GOOD, ())


def test_a_dub_may_choose_only_among_translations_that_are_nearly_as_good(monkeypatch):
    close, worse = GOOD.replace("went", "returned"), "She said hello at the station and went home."
    answer = Translation(GOOD, 0.8, alternatives=(worse, close))
    offered, place = [], Timeline.place

    def noting(timeline, candidates, *rest):
        offered.extend(candidate.target.text for candidate in candidates)
        return place(timeline, candidates, *rest)

    monkeypatch.setattr(Timeline, "place", noting)
    translated(monkeypatch, "fr", {FAREWELL: answer}, speak=True)
    assert offered == [GOOD, close]


def test_a_translation_that_a_person_typed_is_no_longer_doubted():
    target = replace(plain_line("I'm going to sleep.", "en"), text="Just a little.")
    doubted = Sentence(plain_line("Proprio poco.", "it"), target, id=1, confidence=0.0)
    document = Document(sentences=(doubted.flagged(Flag.MEANING),))
    [revised] = Pipeline(to="en").revise(document, {}).sentences
    assert (revised.confidence, revised.flags) == (1, ())


def test_a_name_keeps_its_first_spelling_and_its_endings(monkeypatch):
    texts = {
        "Я видел Чайковского.": "I saw Tchaikovsky.",
        "Это дом Чайковского.": "This is Chaikovsky's house.",
        "Мы любим русских.": "We love Russians.",
        "Нет русских книг.": "There are no Russian books.",
    }
    sentences = translated(monkeypatch, "ru", {a: Translation(b) for a, b in texts.items()})
    wanted = [text.replace("Chai", "Tchai") for text in texts.values()]
    assert [sentence.target.text for sentence in sentences] == wanted
