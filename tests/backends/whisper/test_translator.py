"""With Whisper small, on the repository's synthetic example."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from vivavoce import Pipeline, plugins
from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.translator import WhisperTranslator
from vivavoce.document import Document, Flag, Sentence, Speaker
from vivavoce.dub.voices import Voices
from vivavoce.listen.sentences.splicing import join
from vivavoce.models.store import Store
from vivavoce.parallel import once
from vivavoce.protocols import RATE, Byproducts, Clip, Translation, Utterance
from vivavoce.text.marks import plain_line
from vivavoce.translation.estimation import QualityEstimator
from vivavoce.translation.links import WordLinker
from vivavoce.translation.routing import Router

EXAMPLE = Path(__file__).parents[3] / "examples" / "concert.opus"
SAID = "Le concert est dimanche, et nous avons déjà nos billets."


@pytest.fixture(scope="module")
def whisper():
    return WhisperTranslator(Whisper.load("small"), Voices(Store(), "fast").cast)


def english(whisper, text, sound=EXAMPLE, given=None, **facts):
    sentence, clip = Sentence(plain_line(text, "fr")), sound and Clip(load(sound))
    utterance = Utterance(
        sentence, clip, Byproducts(english=given, english_logprobs=(-0.3,)), **facts
    )
    return whisper.translate([utterance], "en")[0].text


def test_a_corrected_transcript_changes_the_english():
    pipeline = Pipeline(to="en")
    document = pipeline.run(EXAMPLE, speak=False)
    [sentence] = document.sentences
    edited = replace(sentence, source=replace(sentence.source, text="Le match est jeudi."))
    [revised] = pipeline.revise(replace(document, sentences=(edited,)), {}, (), EXAMPLE).sentences
    assert "Thursday" in revised.target.text
    assert set(revised.flags) <= {Flag.MEANING}  # raised if the synthetic reading is misheard


def test_a_correction_that_cannot_be_read_aloud_is_sought_in_the_recording(monkeypatch):
    prompts, decode = [], Whisper.decode

    def spy(engine, encoding, spoken, tasks, prompt=None):
        prompts.append(prompt or "")
        return decode(engine, encoding, spoken, tasks, prompt)

    def corrected(text, english="A cancer."):
        source = replace(plain_line(SAID, "fr"), text=text, start=0.0, end=9.0)
        old = Document(sentences=(Sentence(source, plain_line(english, "en"), id=1),))
        return Pipeline(to="en").revise(old, {}, recording=EXAMPLE).sentences[0]

    declined = Translation("", 0.0, (Flag.UNTRANSLATED,))
    monkeypatch.setattr(Whisper, "decode", spy)
    monkeypatch.setattr(WhisperTranslator, "_from_text", lambda *_: declined)
    monkeypatch.setattr(Router, "_model_or_whisper", lambda router, _: router._whisper())
    near = corrected(SAID.replace("billets", "bouteilles"))
    assert "Sunday" in near.target.text and Flag.MEANING in near.flags
    assert any("bottle" in prompt for prompt in prompts)
    rewritten = corrected("Il pleut.")
    assert (rewritten.target.text, rewritten.flags) == ("A cancer.", (Flag.UNTRANSLATED,))


@pytest.mark.parametrize(
    ("heard", "typed", "stays"),
    [("bille", "billets", True), ("billets", "bouteilles", False), ("billets", "Arles", False)],
)
def test_the_old_english_stays_unless_it_has_the_corrected_mistake(
    monkeypatch, heard, typed, stays
):
    """The new try is scripted, and is poor."""
    new = Translation("The weather is nice and we have a dog.", 0.9)
    monkeypatch.setattr(WhisperTranslator, "_corrected", lambda *_: new)
    monkeypatch.setattr(Router, "_model_or_whisper", lambda router, _: router._whisper())
    old = "The concert is on Sunday, and we already have our tickets."
    source = plain_line(SAID.replace("billets", heard), "fr")
    source = replace(source, text=SAID.replace("billets", typed), start=0.0, end=9.0)
    document = Document(sentences=(Sentence(source, plain_line(old, "en"), id=1),))
    [revised] = Pipeline(to="en").revise(document, {}, recording=EXAMPLE).sentences
    assert revised.target.text == (old if stays else new.text)
    assert Flag.MEANING in revised.flags


def test_a_second_search_may_not_repeat_the_sentence_before(whisper, monkeypatch):
    """The search is scripted, since Whisper does this only now and then."""
    earlier = "It's you who has the first contact with the kid."
    found = [Translation(earlier, 0.9), Translation("Over there.", 0.5)]
    monkeypatch.setattr(WhisperTranslator, "_decode", lambda *_: found)
    before = [Sentence(plain_line("C'est toi.", "fr"), plain_line(earlier, "en"))]

    def searched(first):
        byproducts = Byproducts(english=first, english_logprobs=(-2.0,))
        utterance = Utterance(Sentence(plain_line("Là.", "fr")), Clip(load(EXAMPLE)), byproducts)
        return replace(whisper, quality="best").translate([utterance], "en", before)[0].text

    assert searched("Here we go.") == "Over there."
    assert searched("It's you who has the first contact.") == earlier


def test_a_doubted_meaning_is_searched_again_only_for_a_word_that_has_a_gloss(whisper):
    def judge(sentence, answer, to):
        if "tickets" in answer.text:
            return replace(answer, confidence=0.9)
        return replace(answer, confidence=0.2, flags=(Flag.MEANING,))

    def given(*glosses):
        return replace(whisper, judge=judge, glosses=lambda *_: glosses)

    first = "The concert is on Sunday, and we already have our billets."
    assert english(given(), SAID, given=first) == first
    assert "tickets" in english(given("tickets"), SAID, given=first)


def test_given_words_that_are_not_those_of_the_sound_are_what_is_translated(whisper):
    text = english(whisper, SAID.replace("dimanche", "jeudi"), reworded=True)
    assert "Thursday" in text and "Sunday" not in text


def test_text_that_is_misheard_when_read_aloud_is_not_translated(whisper, caplog):
    voices = Voices(Store(), "fast")
    robot = replace(
        whisper,
        voice=lambda tag: voices.cast(tag, Speaker(voice="espeak")),
        judge=QualityEstimator(once(lambda: WordLinker.load(Store()))),
    )
    sentence = Sentence(
        plain_line("目睹第一次世界大战中的肆虐残暴后，各国都渴望避免重蹈覆辙。", "zh")
    )
    assert robot.translate([Utterance(sentence)], "en") == [
        Translation("", 0.0, (Flag.UNTRANSLATED,))
    ]
    voices.cast("sw", heard=False)
    assert not caplog.text


def test_an_edit_that_cannot_be_translated_keeps_its_old_english_with_a_flag(monkeypatch, caplog):
    declined = [Translation("", 0.0, (Flag.UNTRANSLATED,))]
    scripted = SimpleNamespace(name="scripted", translate=lambda *_: declined)
    monkeypatch.setattr(plugins, "find", lambda kind, name: name and (lambda: scripted))
    source = replace(plain_line("Il pleut.", "fr"), text="Il neige.")
    document = Document(sentences=(Sentence(source, plain_line("It rains.", "en"), id=1),))
    [kept] = Pipeline(to="en", translator="scripted").revise(document, {}).sentences
    assert (kept.target.text, kept.flags) == ("It rains.", (Flag.UNTRANSLATED,))
    assert "edit its target too" in caplog.text


def test_a_sentence_of_two_windows_keeps_its_order_and_its_corrections(whisper):
    pipeline, samples = Pipeline(language="fr"), load(EXAMPLE)
    [whole] = pipeline.recognize(Clip(samples)).windows
    at = whole.sentence.source.words[3].end  # after "dimanche"
    parts = (whole.clip.between(*times) for times in ((0, at), (at, 30)))
    first, second = (pipeline.recognize(part).windows[0] for part in parts)
    [answer] = whisper.translate([join([first, second])], "en")
    assert answer.text.index("Sunday") < answer.text.index("tickets")
    assert join([first, second.with_source(plain_line("hélas", "fr"))]).reworded


def test_best_searches_every_sentence_with_the_english_before_it(monkeypatch):
    prompts, decode = [], Whisper.decode

    def spy(engine, encoding, spoken, tasks, prompt=None):
        prompts.extend(prompt for task in tasks if task.width == 8)
        return decode(engine, encoding, spoken, tasks, prompt)

    monkeypatch.setattr(Whisper, "decode", spy)
    monkeypatch.setattr("vivavoce.translation.routing.choices", lambda *_: ())  # no text model
    twice = np.tile(np.pad(load(EXAMPLE), (0, 2 * RATE)), 2), RATE
    pipeline = Pipeline(to="en", language="fr", quality="best", recognizer="small")
    _, second = pipeline.run(twice, speak=False).sentences
    assert sorted(prompts)[0] == "" and "Sunday" in sorted(prompts)[1] and len(prompts) == 2
    assert "tickets" in second.target.text


def test_given_words_that_are_heard_need_no_voice(whisper):
    assert "Sunday" in english(replace(whisper, voice=None), SAID, reworded=True)


@pytest.mark.parametrize("wrong", ["The concert is not on Sunday.", "The concert is on 星期天."])
def test_a_faulty_first_try_is_decoded_again(whisper, wrong):
    assert "tickets" in english(whisper, SAID, given=wrong)


def test_a_name_is_spelled_as_in_the_transcript_unless_english_has_its_own(whisper, synthetic):
    text = "Hier, Katarina est partie en Sicile."
    found = english(whisper, text, synthetic(text, "fr"), "Yesterday, Catarina went to Sicily.")
    assert "Katarina" in found and "Sicily" in found
