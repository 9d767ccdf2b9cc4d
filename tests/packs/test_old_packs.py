"""Packs that commit f5d2efc trained open whole, and give the results that it gave."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from vivavoce import Pipeline
from vivavoce.audio.decode import load
from vivavoce.document import Flag, Sentence
from vivavoce.formats.pack import Pack
from vivavoce.listen.sentences.boundaries import load_model
from vivavoce.packs.lexicon.storage import load_lexicon
from vivavoce.text.marks import plain_line, plain_text
from vivavoce.text.punctuation import Event
from vivavoce.text.words import split_words

SAMPLES = Path(__file__).parent / "samples"
PARTS = {
    "words": {"recognizer", "voice", "prosody"},
    "domain": {"translator", "sentences"},
    "lexicon": {"lexicon"},
}


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    for name in PARTS:
        shutil.unpack_archive(SAMPLES / f"{name}.zip", folder / name)
    return folder


@pytest.mark.parametrize("name", PARTS)
def test_every_part_is_there(packs, name):
    assert Pack.open(packs / name).parts.keys() == PARTS[name]


def test_the_recognizer_and_the_prosody_map(packs):
    pipeline = Pipeline(pack=packs / "words", to="es", timing="natural")
    (sentence,) = pipeline.run(SAMPLES / "digits.flac").sentences
    assert (sentence.source.text, sentence.target.text) == (
        "two *six* one two",
        "dos *seis* uno dos",
    )
    assert not sentence.flags
    starts = [word.start for word in sentence.source.words]
    assert starts == pytest.approx([0.215, 0.535, 1.02, 1.465], abs=0.02)
    profiles = [word.profile for word in sentence.target.words]
    stretches, gains_db = np.array([(np.mean(p.stretch), np.mean(p.gain_db)) for p in profiles]).T
    assert stretches == pytest.approx([-0.23, 0.014, 0.033, 0.027], abs=0.03)
    assert gains_db == pytest.approx([0.65, 4.04, 0.72, -0.03], abs=0.3)


def test_the_voice(packs):
    speech = Pipeline(pack=packs / "words").speak("seis uno dos", "es")
    assert speech.samples == pytest.approx(load(SAMPLES / "voice.flac"), abs=0.005)


@pytest.mark.parametrize(
    ("text", "expected", "links", "flags"),
    [
        ("Buy beer tonight.", "今晚买啤酒。", ((0, 1), (1, 2), (2, 0)), ()),
        (
            "Book room twenty five tomorrow.",
            "明天预订25号房间。",
            ((1, 1), (2, 2), (3, 2), (4, 0)),
            (),
        ),
        ("Buy cheese today.", "今天买cheese。", ((0, 1), (1, 2), (2, 0)), (Flag.UNTRANSLATED,)),
        ("The committee will meet in spring.", "", (), (Flag.OUT_OF_DOMAIN,)),
    ],
)
def test_the_translator(packs, text, expected, links, flags):
    pipeline = Pipeline(pack=packs / "domain", to="zh")
    (sentence,) = pipeline.run([Sentence(plain_line(text, "en"))], speak=False).sentences
    assert (sentence.target.text, sentence.links, sentence.flags) == (expected, links, flags)


def test_the_sentence_model(packs):
    words = split_words("delta hold short over tower climb north over ground taxi left", "en")
    model = load_model("en", Pack.open(packs / "domain").part("sentences"))
    events = model.scores(words, np.zeros((len(words) - 1, 3)), 1.0, np.maximum).argmax(axis=1)
    assert np.flatnonzero(events == Event.SENTENCE).tolist() == [3, 7]


def test_the_lexicon(packs):
    assert len(load_lexicon(Pack.open(packs / "lexicon").part("lexicon")).entries) == 20
    pipeline = Pipeline(pack=packs / "lexicon", to="en")
    (sentence,) = pipeline.run(SAMPLES / "sentence.flac", speak=False).sentences
    assert plain_text(sentence.source) == "kami mamasak tpi sang"
    assert (plain_text(sentence.target), sentence.flags) == ("We cook bananas.", ())
