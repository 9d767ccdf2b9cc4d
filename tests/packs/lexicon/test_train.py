"""Packs for unwritten languages: from typed Mboshi phones, and from Hungarian speech."""

import shutil
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from browser import fits_the_screen, opened

from vivavoce.audio.decode import load
from vivavoce.audio.encode import write_audio
from vivavoce.document import Flag, Sentence
from vivavoce.errors import InputError, OutputError, UnsupportedError
from vivavoce.evaluate.metrics.lexicon import lexicon_tallies
from vivavoce.evaluate.metrics.scores import summarize
from vivavoce.formats.corpus import Interval, Row, read_corpus, write_corpus
from vivavoce.formats.elan import read_elan, write_elan
from vivavoce.formats.table import read_cells, write_table
from vivavoce.packs.lexicon.storage import read_entries
from vivavoce.packs.lexicon.train.export import export_lexicon
from vivavoce.packs.lexicon.train.train import train_lexicon
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE
from vivavoce.text.marks import plain_line, plain_text, strip_marks


@pytest.fixture(scope="module")
def mboshi(data):
    def letters(text):
        return tuple(filter(str.isalpha, unicodedata.normalize("NFD", text)))

    rows = read_corpus(data / "mboshi" / "all_text.jsonl")[:250]
    return [replace(row, phones=letters(row.text), split=None) for row in rows]


def corpus_of(rows, folder):
    bare = (Row(id=r.id, audio=r.audio, phones=r.phones, translations=r.translations) for r in rows)
    write_corpus(folder / "corpus.jsonl", bare)
    return folder / "corpus.jsonl"


@pytest.fixture(scope="module")
def typed(mboshi, tmp_path_factory):
    folder = tmp_path_factory.mktemp("typed")
    train_lexicon(corpus_of(mboshi, folder), folder / "pack")
    return folder / "pack"


@pytest.fixture(scope="module")
def hungarian(data):
    """Each speaker's neutral readings."""
    rows = [r for r in read_corpus(data / "emphasis") if r.extra["condition"] == "neutral"]
    return [[row for row in rows if row.speaker == name] for name in ("hu_male1", "hu_male2")]


@pytest.fixture(scope="module")
def spoken(hungarian, tmp_path_factory):
    """A pack from one long recording of 26 sentences, annotated in ELAN and since moved."""
    folder, rows = tmp_path_factory.mktemp("spoken"), hungarian[0][:26]
    clips = [load(row.audio) for row in rows]
    edges = np.cumsum([0, *map(len, clips)]) / RATE
    write_audio(folder / "day.wav", clips, RATE)
    tiers = {
        tag: [
            Interval(*edges[n : n + 2], strip_marks(r.translations[tag]))
            for n, r in enumerate(rows)
        ]
        for tag in ("en", "de")
    }
    write_elan(folder / "day.eaf", tiers, folder / "day.wav")
    (folder / "disk").mkdir()
    (folder / "day.wav").rename(folder / "disk" / "day.wav")
    train_lexicon(folder, folder / "pack", tiers=["en=en", "de=de"], media=folder / "disk")
    return folder / "pack"


def edit(pack, change):
    """Pass lexicon.tsv's rows, by spelling, to `change`, and save them."""
    header, *rows = (
        cells + [""] * (6 - len(cells)) for _, cells in read_cells(pack / "lexicon.tsv")
    )
    table = {row[0]: row for row in rows}
    change(table)
    write_table(pack / "lexicon.tsv", [[*header[:6], "note"], *table.values()])


def translated(pack, source, to, **options):
    return Pipeline(pack=pack, to=to, **options).run(source, speak=False).sentences


def test_typed_phones_are_cut_into_words_and_kept_as_typed(typed, mboshi):
    found = read_corpus(typed / "discovered.jsonl")
    scores = summarize(lexicon_tallies(mboshi, found))
    assert scores["toneless_cer"].value == 0
    assert scores["boundary_f"].value > 0.62
    entries = {entry.spelling: entry for entry in read_entries(typed / "lexicon.tsv")}
    assert entries.keys() == {word for row in found for word in row.text.split()}
    assert entries["mwana"].meanings["fr"][0] == "enfant"


def test_corrections_are_used_and_outlive_two_trainings(typed, mboshi, tmp_path):
    def change(table):
        table["mwana"][0], table["mwana"][3] = "mwána", "petit enfant"
        table["bisi"][1] += " ˥"
        table["bisi"].append("a pronoun")
        table["new"] = ["=zuzu", "z u z u"]
        del table["nga"]

    pack = shutil.copytree(typed, tmp_path / "pack")
    edit(pack, change)
    (sentence,) = translated(pack, [Sentence(plain_line("mwána", "mis"))], "fr")
    assert (sentence.target.text, sentence.links) == ("petit enfant", ((0, 0), (0, 1)))
    assert Flag.GLOSS in sentence.flags
    next(pack.glob("*/matcher.json")).write_text("damaged")
    for rows in (mboshi[:40], mboshi[100:200]):
        assert train_lexicon(corpus_of(rows, tmp_path), pack).checked == 3
    entries = {entry.spelling: entry for entry in read_entries(pack / "lexicon.tsv")}
    assert entries["mwána"].meanings_in("fr") == ("petit enfant",)
    assert entries["bisi"].notes == {"note": "a pronoun"}
    assert entries["bisi"].count > 0
    assert entries["=zuzu"].checked
    assert not {"nga", "mwana"} & entries.keys()
    assert "mwána" in (pack / "discovered.jsonl").read_text(encoding="utf-8")


def test_a_faulty_correction_stops_training_and_is_kept(typed, tmp_path):
    pack = shutil.copytree(typed, tmp_path / "pack")
    edit(pack, lambda table: table.update(new=["mine"]))
    with pytest.raises(InputError, match=r"line \d+: needs a spelling and a pronunciation"):
        train_lexicon(typed.with_name("corpus.jsonl"), pack)
    assert "mine" in (pack / "lexicon.tsv").read_text(encoding="utf-8")


def test_unusable_rows_are_listed_and_too_few_are_refused(mboshi, tmp_path, caplog):
    (tmp_path / "text.wav").write_text("not sound")
    bad = [
        Row(id="mute", translations={"fr": "oui"}),
        Row(id="bare", phones=("a",)),
        Row(id="lost", audio=tmp_path / "lost.wav", translations={"fr": "oui"}),
        Row(id="fake", audio=tmp_path / "text.wav", translations={"fr": "oui"}),
    ]
    with pytest.raises(InputError, match=r"(?s)at least 20 sentences and 60 s.*mute: no audio"):
        train_lexicon(corpus_of([*mboshi[:5], *bad], tmp_path), tmp_path / "pack")
    assert not (tmp_path / "pack").exists()
    summary = train_lexicon(corpus_of([*mboshi[:40], *bad], tmp_path), tmp_path / "pack")
    assert summary.rows == 40
    assert all(f"{row.id}: " in caplog.text for row in bad)


def test_from_picks_one_language_of_several(mboshi, tmp_path):
    rows = [replace(row, language="mdw" if n < 40 else "fr") for n, row in enumerate(mboshi[:60])]
    write_corpus(tmp_path / "two.jsonl", rows)
    assert train_lexicon(tmp_path / "two.jsonl", tmp_path / "pack", language="mdw").rows == 40


def test_word_times_count_from_their_rows_start(spoken):
    for row in read_corpus(spoken / "discovered.jsonl"):
        assert 0 <= row.word_times[0].start < row.word_times[-1].end <= row.end - row.start + 0.02


def test_another_speakers_sentence_is_chosen_and_a_new_one_glossed(spoken, hungarian):
    pipeline = Pipeline(pack=spoken, to="de")
    linked = 0
    for row in hungarian[1][:26:5]:
        (sentence,) = pipeline.run(row.audio, speak=False).sentences
        assert plain_text(sentence.target) == strip_marks(row.translations["de"])
        linked += bool(sentence.links)  # It has none if no word of the dictionary was heard.
    assert linked >= 4
    # A sentence with no word of the dictionary has nothing to gloss, and is declined.
    new = [s for row in hungarian[1][-4:] for s in pipeline.run(row.audio, speak=False).sentences]
    assert any(Flag.GLOSS in sentence.flags for sentence in new)
    for sentence in new:
        assert (Flag.GLOSS if sentence.target.words else Flag.OUT_OF_DOMAIN) in sentence.flags
        assert sentence.confidence < 0.5
    with pytest.raises(UnsupportedError, match="de"):
        translated(spoken, hungarian[1][0].audio, "fr")


def test_a_phrasebook_gives_one_of_its_sentences_or_none(spoken, hungarian, tmp_path):
    texts = [strip_marks(row.translations["en"]) for row in hungarian[1][:5]]
    (tmp_path / "book.txt").write_text("\n".join(texts), encoding="utf-8")
    inside, outside = (
        translated(spoken, hungarian[1][n].audio, "en", phrasebook=tmp_path / "book.txt")[0]
        for n in (2, 20)
    )
    assert plain_text(inside.target) == texts[2]
    assert (outside.target.text, Flag.OUT_OF_DOMAIN in outside.flags) == ("", True)


def test_a_corrected_spelling_is_transcribed_and_exported(spoken, hungarian, tmp_path):
    pack = shutil.copytree(spoken, spoken.with_name("edited"))
    word = max(read_corpus(pack / "discovered.jsonl")[2].text.split(), key=len)
    edit(pack, lambda table: table[word].__setitem__(0, "kerékpár"))
    assert "kerékpár" in translated(pack, hungarian[0][2].audio, None)[0].source.text
    edit(pack, lambda table: table["kerékpár"].__setitem__(1, "k e r eː k p aː r"))
    eaf, grid = export_lexicon(pack, tmp_path, ["eaf", "textgrid"])
    prompt = read_elan(eaf, ["en=en"])[2]
    words = read_elan(eaf, ["phones=words"])
    assert any(w.phones == ("kerékpár",) and prompt.start <= w.start < prompt.end for w in words)
    assert "kerékpár" in grid.read_text(encoding="utf-8")
    with pytest.raises(OutputError, match="original"):
        export_lexicon(pack, pack.parent, force=True)


def test_a_pronunciation_with_tones_is_still_heard_after_retraining(spoken):
    def change(table):
        row = next(iter(table.values()))
        row[:2] = "mine", row[1] + "\u030b"

    pack = shutil.copytree(spoken, spoken.with_name("toned"))
    edit(pack, change)
    train_lexicon(pack.parent, pack, tiers=["en=en"], media=pack.with_name("disk"), recordings=True)
    assert '"sound":' in (pack / "dictionary.html").read_text(encoding="utf-8")
    (entry,) = (entry for entry in read_entries(pack / "lexicon.tsv") if entry.checked)
    assert entry.spelling == "mine"
    assert entry.count > 1


def test_the_page_finds_and_plays_a_word_and_keeps_text_as_text(spoken, tmp_path):
    pack, markup = shutil.copytree(spoken, spoken.with_name("marked")), "</script><b>é"
    edit(pack, lambda table: next(iter(table.values())).__setitem__(0, markup))
    (path,) = export_lexicon(pack, tmp_path, ["html"])
    with opened(path.as_uri(), viewport={"width": 380, "height": 700}) as page:
        assert page.locator("article").count() == 50
        page.fill("#query", "<B>e")
        assert page.locator("h2").first.inner_text() == markup
        page.get_by_label("Play the sentence").first.click()
        page.wait_for_selector(".playing")
        assert fits_the_screen(page)


def test_a_pack_holds_no_recording_and_no_folder_unless_asked(spoken, tmp_path, monkeypatch):
    for file in filter(Path.is_file, spoken.rglob("*")):
        for private in (spoken.parent.name, "disk/", "../", '"sound":'):
            assert private.encode() not in file.read_bytes(), (file.name, private)
    pack = shutil.copytree(spoken, tmp_path / "elsewhere")
    export_lexicon(pack, pack, ["html"], force=True)
    assert '"sound":' not in (pack / "dictionary.html").read_text(encoding="utf-8")
    monkeypatch.setenv("VIVAVOCE_MODELS", str(tmp_path / "another machine"))
    with pytest.raises(InputError, match=r"day\.wav was not found.*--media"):
        export_lexicon(pack, tmp_path / "out")
    (eaf,) = export_lexicon(pack, tmp_path / "out", media=spoken.parent)
    assert read_elan(eaf, ["en=en"])[0].audio.samefile(spoken.with_name("disk") / "day.wav")


def test_export_lists_the_next_rounds_entries_and_prompts(typed, mboshi, tmp_path):
    table, prompts = export_lexicon(typed, tmp_path, ["next"])
    offered = [entry.spelling for entry in read_entries(table)]
    assert len(offered) == 100 and "mwana" in offered[:10]
    known = {" ".join(row.translations["fr"].split()) for row in mboshi}
    assert len(known.intersection(prompts.read_text(encoding="utf-8").splitlines())) > 90
