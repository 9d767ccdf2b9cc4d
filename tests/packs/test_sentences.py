import json
import random
import textwrap

import numpy as np
import pytest

from vivavoce.errors import InputError, OptionError
from vivavoce.formats.pack import Pack
from vivavoce.listen.sentences.boundaries import load_model
from vivavoce.packs.sentences.train import train_sentences
from vivavoce.text.punctuation import Event
from vivavoce.text.words import split_words


def radio(count):
    """Radio talk, in which "over" ends every sentence."""
    choose = random.Random(0).choice
    return [
        f"{choose(['Tower', 'Delta', 'Ground'])} {choose(['climb', 'hold', 'taxi'])} "
        f"{choose(['north', 'short', 'left'])} over."
        for _ in range(count)
    ]


def ends(pack, language):
    words = split_words("delta hold short over tower climb north over ground taxi left", language)
    model = load_model(language, pack and Pack.open(pack).part("sentences"))
    events = model.scores(words, np.zeros((len(words) - 1, 3)), 1.0, np.maximum).argmax(axis=1)
    return [number for number, event in enumerate(events) if event == Event.SENTENCE]


LAYOUTS = {
    "a sentence a line": "\n".join(radio(200)),
    "wrapped": textwrap.fill(" ".join(radio(200)), 47),
    "unpunctuated": "\n".join(radio(200)).lower().replace(".", ""),
}


@pytest.mark.parametrize(
    ("layout", "language"), [*((layout, "sw") for layout in LAYOUTS), ("wrapped", "en")]
)
def test_a_domains_sentence_ends_are_learned_from_plain_text(tmp_path, layout, language):
    (tmp_path / "talk.txt").write_text(LAYOUTS[layout], encoding="utf-8")
    summary = train_sentences(tmp_path / "talk.txt", tmp_path / "pack", language=language)
    (fitted,) = summary.languages
    assert (fitted.sentences, fitted.f1_after, summary.pauses) == (200, 1.0, False)
    assert ends(tmp_path / "pack", language) == [3, 7] != ends(None, language)


def test_word_times_fit_the_pause_model(tmp_path):
    words, now, times = " ".join(radio(60)).split(), 0.0, []
    for word in words:
        times.append([now, now + 0.25, word])
        now += 0.25 + (2.0 if word == "over." else 1.0)
    row = {"language": "sw", "text": " ".join(words), "word_times": times}
    lines = map(json.dumps, [row, row | {"split": "test"}])
    (tmp_path / "slow.jsonl").write_text("\n".join(lines), encoding="utf-8")
    summary = train_sentences(tmp_path / "slow.jsonl", tmp_path / "pack")
    assert (summary.pauses, summary.languages[0].sentences) == (True, 60)
    cues = load_model("sw", Pack.open(tmp_path / "pack").part("sentences")).cues
    assert cues.thresholds_s == [1.5]


@pytest.mark.parametrize(
    ("text", "language", "error", "cause"),
    [
        ("", "en", InputError, "has no text"),
        ("One. Two.", "en", InputError, "at least 20"),
        ("One. Two.", None, OptionError, "--from"),
    ],
)
def test_unusable_text_is_refused_and_leaves_no_pack(tmp_path, text, language, error, cause):
    (tmp_path / "talk.txt").write_text(text, encoding="utf-8")
    with pytest.raises(error, match=cause):
        train_sentences(tmp_path / "talk.txt", tmp_path / "pack", language=language)
    assert not (tmp_path / "pack").exists()


def test_training_a_second_language_keeps_the_first(tmp_path):
    (tmp_path / "talk.txt").write_text(LAYOUTS["wrapped"], encoding="utf-8")
    for language in ("sw", "id"):
        train_sentences(tmp_path / "talk.txt", tmp_path / "pack", language=language)
    assert ends(tmp_path / "pack", "sw") == ends(tmp_path / "pack", "id") == [3, 7]
