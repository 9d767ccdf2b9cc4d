import json
import shutil
from dataclasses import replace
from pathlib import Path
from random import Random
from threading import Event
from zipfile import ZipFile

import numpy as np
import pytest
from recordings import amount, write_wav
from sentences import line
from typer import Typer
from typer.testing import CliRunner

from vivavoce.audio.decode import load
from vivavoce.cli import render as command
from vivavoce.document import Document, Flag, Sentence
from vivavoce.errors import InputError, OutputError
from vivavoce.formats.document import read_document, write_document
from vivavoce.jobs import receipt
from vivavoce.jobs.batch import run_jobs
from vivavoce.jobs.render import render, save_edits
from vivavoce.text.edits import revised, substituted, wording
from vivavoce.text.marks import plain_line

PATH = Path("talk.en.json")


@pytest.fixture(scope="module")
def translated(english, french_talk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("translated")
    talk = write_wav(folder / "talk.wav", french_talk)
    (outcome,) = run_jobs(english, [talk], folder)
    assert len(outcome.document.sentences) == 3
    return folder


@pytest.fixture
def before(translated, tmp_path, monkeypatch):
    """The document, in a copy of its folder that is the current one."""
    monkeypatch.chdir(shutil.copytree(translated, tmp_path / "moved"))
    return read_document(PATH)


def edit(change):
    data = json.loads(PATH.read_text("utf-8-sig"))
    change(data)
    PATH.write_text(json.dumps(data), "utf-8-sig")


def retype(index, side, text):
    edit(lambda data: data["sentences"][index][side].update(text=text))


def sound(sentence):
    return load("talk.en.wav", sentence.target.start, sentence.target.end)


def is_silenced(source):
    """Only the hum is left, whose peaks are over 25 dB below those of the speech."""
    dub, original = (load(name, source.start, source.end) for name in ("talk.en.wav", "talk.wav"))
    return abs(dub).max() < abs(original).max() / 18


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_without_edits_nothing_is_spoken_and_nothing_changes(before, english, said_aloud):
    files = contents()
    render(PATH, english)
    assert not said_aloud and contents() == files
    assert next(run_jobs(english, ["talk.wav"], ".")).skipped


def test_a_new_flag_is_told_even_if_nothing_is_spoken_again(before, english):
    retype(1, "target", "The room had 7 windows.")
    saved = PATH.read_bytes()
    assert render(PATH, english).changed == (2,)
    PATH.write_bytes(saved)  # as if the first render had been killed after speaking
    outcome = render(PATH, english, force=True)
    assert outcome.respoken == () and outcome.changed == (2,)
    assert render(PATH, english).changed == ()


@pytest.mark.parametrize(
    ("language", "old", "new", "differs"),
    [
        ("cs", "Alosa.", "A losa.", True),
        ("es", "No sé porque.", "No sé por que.", True),
        ("fr", "Tu viens.", "Tu viens ?", True),
        ("fr", "Oui, tu viens.", "oui tu viens !", False),
        ("zh", "他称这是对的。", "他称，这是对的。", False),
    ],
)
def test_only_other_words_or_a_question_are_a_new_wording(language, old, new, differs):
    assert (wording(plain_line(old, language)) != wording(plain_line(new, language))) == differs


def test_only_the_edited_sentence_is_spoken_again(before, english, said_aloud):
    others = [sound(before.sentences[index]) for index in (0, 2)]
    retype(1, "target", "The room was *horrible*.")
    after = render(PATH, english).document
    assert said_aloud == ["The room was *horrible*."]
    assert [word.stressed for word in after.sentences[1].target.words] == [False] * 3 + [True]
    assert after.sentences[1].links and after.sentences[1].target.words[3].start
    assert "The room was <i>horrible</i>." in Path("talk.en.srt").read_text("utf-8")
    assert after.sentences[::2] == before.sentences[::2]
    assert all(map(np.array_equal, others, map(sound, after.sentences[::2])))
    assert render(PATH, english).respoken == ()
    (again,) = run_jobs(english.replace(prosody="off"), ["talk.wav"], ".")
    assert "holds a person's edits" in str(again.error)


@pytest.mark.parametrize("where", ["document", "rendered", "subtitles"])
def test_a_new_format_is_not_written_without_the_edits(before, english, where):
    if where == "subtitles":
        subtitles = Path("talk.en.srt")
        subtitles.write_text(subtitles.read_text("utf-8").replace("room", "hall"), "utf-8")
    else:
        retype(1, "target", "The hall was horrible.")
    if where == "rendered":
        render(PATH, english)
    (refused,) = run_jobs(english, ["talk.wav"], ".", "vtt")
    assert "holds a person's edits" in str(refused.error) and not Path("talk.en.vtt").exists()
    render(PATH, english, "vtt")
    assert "hall" in Path("talk.en.vtt").read_text("utf-8")


def test_files_that_are_up_to_date_but_for_an_edit_say_so(before, english, caplog):
    retype(1, "target", "The hall was horrible.")
    assert next(run_jobs(english, ["talk.wav"], ".", "srt")).skipped
    assert "talk.en.json was edited since it was written" in caplog.text


def test_a_much_longer_sentence_pushes_the_next_one_and_a_shorter_lets_it_back(before, english):
    third = sound(before.sentences[2])
    retype(1, "target", "The room was really quite horrible, " * 4)
    outcome = render(PATH, english)
    _, second, pushed = outcome.document.sentences
    assert outcome.respoken == (2,) and Flag.OVERRUN in second.flags
    assert pushed.target.start > second.target.end
    assert np.corrcoef(sound(pushed)[:9000], third[:9000])[0, 1] > 0.95
    retype(1, "target", "Horrible.")
    _, second, back = render(PATH, english).document.sentences
    assert Flag.OVERRUN not in second.flags and back.target.start == back.source.start


def test_a_new_speaker_gets_another_voice_and_a_voice_can_be_chosen(before, english):
    edit(lambda data: data["sentences"][2].update(speaker="Ana"))
    outcome = render(PATH, english)
    first = before.sentences[0].speaker
    voices = {name: speaker.voice for name, speaker in outcome.document.speakers.items()}
    assert outcome.respoken == (3,) and voices["Ana"] not in (None, voices[first])
    edit(lambda data: data["speakers"]["Ana"].update(voice=voices[first]))
    assert render(PATH, english).respoken == (3,)
    edit(lambda data: data["speakers"]["Ana"].update(voice="nobody"))
    with pytest.raises(InputError, match=r"speakers\.Ana\.voice: there is no voice 'nobody'"):
        render(PATH, english)


def test_a_speaker_who_is_renamed_in_every_sentence_keeps_their_voice(before, english):
    (voice,) = {before.speakers[sentence.speaker].voice for sentence in before.sentences}
    edit(lambda data: [sentence.update(speaker="Ana") for sentence in data["sentences"]])
    assert render(PATH, english).document.speakers["Ana"].voice == voice


@pytest.mark.parametrize("background", ["keep", "duck"])
@pytest.mark.parametrize("side", ["source", "target"])
def test_a_deleted_or_emptied_sentence_is_gone_for_good(
    before, english, said_aloud, background, side
):
    retype(0, side, "")
    edit(lambda data: data["sentences"].pop())
    for _ in range(2):
        render(PATH, english, background=background)
        for gone in (before.sentences[0].source, before.sentences[2].source):
            assert is_silenced(gone)
    assert not said_aloud and Path("talk.en.srt").read_text("utf-8").count("-->") == 1
    assert sum(name.endswith("speech") for name in ZipFile(".talk.en.speech").namelist()) == 1


def test_a_sentence_deleted_from_a_released_document_is_gone(before, english):
    edit(lambda data: (data["sentences"].pop(), data["receipt"].pop("speech")))
    render(PATH, english)
    assert is_silenced(before.sentences[2].source)


def test_a_folder_that_is_named_like_a_preset_is_not_taken_for_a_file(before, english):
    render(PATH, english, background="duck")
    Path("duck").mkdir()
    assert render(PATH).respoken == ()


def test_words_silenced_in_the_recording_leave_the_dub(before, english):
    render(PATH, english, background="none")
    speech = sound(before.sentences[1])
    render(PATH, english, background="duck")
    write_wav(Path("talk.wav"), 0 * load("talk.wav"))
    render(PATH, english, background="duck")
    assert np.corrcoef(sound(before.sentences[1]), speech)[0, 1] > 0.9999


def test_an_editor_that_keeps_the_old_document_open_can_save_it_again(before, english):
    buffer = PATH.read_text("utf-8")
    for text in ("First edit.", "Second edit."):
        PATH.write_text(buffer, "utf-8")
        retype(1, "target", text)
        assert render(PATH, english).respoken == (2,)
    assert "Second edit." in Path("talk.en.srt").read_text("utf-8")


def test_a_lost_or_damaged_speech_cache_is_made_again(before, english):
    first = sound(before.sentences[0])
    Path(".talk.en.speech").write_bytes(b"PK")
    assert render(PATH, english).respoken == (1, 2, 3)
    assert np.corrcoef(sound(before.sentences[0]), first)[0, 1] > 0.9


@pytest.fixture
def all_files_are_large(monkeypatch):
    monkeypatch.setattr(receipt, "_LARGE", 0)
    monkeypatch.setattr("vivavoce.jobs.outputs._SLOW", 0)


def test_large_files_are_hashed_only_when_touched(
    before, english, all_files_are_large, monkeypatch
):
    monkeypatch.setattr("vivavoce.dub.separation.separate", None)  # Moving the folder is no change.
    render(PATH, english)
    hashed, digest = [], receipt._digest
    monkeypatch.setattr(receipt, "_digest", lambda path: hashed.append(path.name) or digest(path))
    receipt._large_digest.cache_clear()
    retype(1, "target", "It was bad.")
    render(PATH, english)
    assert {name for name in hashed if name.endswith(".wav")} == {"draft.wav"}
    with Path("talk.en.wav").open("r+b") as dub:
        dub.seek(5000)
        dub.write(b"a person's change")
    with pytest.raises(OutputError, match=r"talk\.en\.wav was edited"):
        render(PATH, english)


def test_a_recording_that_changes_meanwhile_stops_the_render(before, english, all_files_are_large):
    class Recorder(Event):
        def is_set(self):
            with Path("talk.wav").open("ab") as recording:
                recording.write(bytes(2))
            return False

    render(PATH, english)
    dub = Path("talk.en.wav").read_bytes()
    retype(1, "target", "It was bad.")
    with pytest.raises(InputError, match=r"talk\.wav was changed while"):
        render(PATH, english, cancel=Recorder())
    assert Path("talk.en.wav").read_bytes() == dub


def test_stress_marked_in_the_source_moves_to_the_target(before, english):
    retype(0, "source", "Il a un petit chien.")
    retype(0, "target", "He has a small dog.")
    assert render(PATH, english).document.sentences[0].target.text == "He has a small dog."
    retype(0, "source", "Il a un *petit* chien.")
    assert render(PATH, english).document.sentences[0].target.text == "He has a *small* dog."


def test_an_edited_source_is_translated_again(english, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("The dog is small.\nGood morning.")
    french = english.replace(language="en", to="fr")
    (outcome,) = run_jobs(french, ["a.txt"], ".", "json")
    path = outcome.files[0]
    path.write_text(path.read_text("utf-8").replace("The dog is", "The house is"), "utf-8")
    first, second = render(path, french).document.sentences
    assert (
        "maison" in first.target.text
        and second.target.text == outcome.document.sentences[1].target.text
    )


def test_a_source_that_cannot_be_translated_again_is_reported(english, tmp_path, caplog):
    source, target = replace(line("Mvoula", 0, 1, "mdw"), text="Ngondo"), line("Rain")
    write_document(tmp_path / "a.json", Document(sentences=(Sentence(source, target, id=7),)))
    (sentence,) = render(tmp_path / "a.json", english, "srt").document.sentences
    assert sentence.target.text == "Rain" and Flag.UNTRANSLATED in sentence.flags
    assert "sentence 7: its source was edited" in caplog.text


def test_a_name_is_replaced_throughout_and_given_a_pronunciation(before, english, said_aloud):
    retype(0, "target", "Shivon knew, and *Wong* did too.")
    retype(2, "target", "Ask Wong.")
    render(PATH, english)
    said_aloud.clear()
    Path("names.csv").write_text("en,variants,pronunciation\nSiobhan,Shivon,shiv-awn\n")
    app = Typer()
    app.command()(command.render)
    result = CliRunner().invoke(
        app, [str(PATH), "--replace", "Wong=Huang", "--glossary", "names.csv"]
    )
    assert "Spoke 2 of 3 sentences" in result.output
    assert sorted(said_aloud) == ["Ask Huang.", "Siobhan knew, and *Huang* did too."]
    assert read_document(PATH).sentences[0].target.words[0].spoken == "shiv-awn"
    assert render(PATH).respoken == ()


def test_the_background_can_change_without_speaking_again(before, english, said_aloud):
    first = sound(before.sentences[0])
    render(PATH, english, background="duck")
    assert amount(load("talk.en.wav", 0, 0.2), 100, 16_000) > 0.003
    assert abs(sound(before.sentences[0]) - first).max() > 0.01
    render(PATH, english, "mp3", background="none")
    assert not said_aloud and Path("talk.en.mp3").exists()
    assert np.corrcoef(sound(before.sentences[0]), first)[0, 1] > 0.99
    assert not load("talk.en.wav", 0, 0.2).any()


def test_a_bad_edit_or_an_unreadable_subtitle_file_stops_everything(before, english):
    retype(1, "target", "An *open mark.")
    files = contents()
    with pytest.raises(InputError, match=r"sentence 2, target\.text"):
        render(PATH, english)
    assert contents() == files
    retype(1, "target", "Fine.")
    Path("talk.en.srt").write_text("mine")
    with pytest.raises(InputError, match=r"talk\.en\.srt holds no cues"):
        render(PATH, english)
    assert render(PATH, english, force=True).respoken == (2,)


def test_a_program_can_edit_and_render_elsewhere_without_the_recording(before, english, caplog):
    first, *rest = before.sentences
    first = replace(first, target=replace(first.target, text="Hello."))
    save_edits(str(PATH), replace(before, sentences=(first, *rest)))
    Path("talk.wav").unlink()
    files = contents()
    outcome = render(PATH, english, folder=Path("../elsewhere"))
    assert outcome.respoken == (1,) and len(outcome.files) == 3 and contents() == files
    assert "talk.wav is not there" in caplog.text


def test_words_that_stay_keep_their_times_and_new_ones_share_the_rest():
    was = line("a b *c* d", 0, 4)
    words = revised(replace(was, text="a x y *c* d!")).words
    assert [(w.text, w.start) for w in words] == [
        ("a", 0),
        ("x", 1),
        ("y", 1.5),
        ("c", 2),
        ("d!", 3),
    ]


@pytest.mark.parametrize("seed", range(40))
def test_any_edit_leaves_words_that_spell_the_text_in_order_of_time(seed):
    random = Random(seed)

    def typed():
        return " ".join(random.choices(["a", "b", "c,", "dé", "*e*."], k=random.randint(1, 9)))

    was, text = line(typed(), 2, 6), typed()
    now = revised(replace(was, text=text))
    times = [2, *(time for word in now.words for time in (word.start, word.end)), 6]
    assert [(word.text, word.stressed) for word in now.words] == [
        (word.replace("*", ""), "*" in word) for word in text.split()
    ]
    assert min(np.diff(times)) > -1e-9 and revised(now) == now


@pytest.mark.parametrize(
    ("text", "names", "wanted"),
    [
        ("Ann's Annual, *Ann*.", {"Ann": "Eve"}, "Eve's Annual, *Eve*."),
        ("Ann Lee and Ann", {"Ann": "Ann Lee"}, "Ann Lee and Ann Lee"),
        ("Ann met Bob", {"Ann": "Bob", "Bob": "Ann"}, "Bob met Ann"),
        ("*Mr.* Wong and Mr. *Wong*", {"Mr. Wong": "Huang"}, "*Huang* and *Huang*"),
        ("我见到了王明和Ann了", {"王明": "汪铭", "Ann": "Eve"}, "我见到了汪铭和Eve了"),
    ],
)
def test_names_are_replaced_as_wholes(text, names, wanted):
    assert substituted(text, names) == wanted


def test_a_document_from_elsewhere_is_spoken_whole(english, tmp_path):
    source = {"language": "fr", "text": "Un *petit* chien.", "start": 0.42, "end": 2.1}
    target = {"language": "en", "text": "A *small* dog."}
    sentence = {"source": source, "target": target, "links": [[2, 2]]}
    (tmp_path / "a.json").write_text(json.dumps({"format": 1, "sentences": [sentence]}))
    outcome = render(tmp_path / "a.json", english)
    assert [path.name for path in outcome.files] == ["a.wav", "a.srt", "a.json"]
    assert outcome.respoken == (1,) and outcome.document.sentences[0].target.start == 0.42
    assert not load(tmp_path / "a.wav", 0, 0.42).any() and load(tmp_path / "a.wav").std() > 0.02


def test_no_file_is_open_when_it_is_replaced(before, english, monkeypatch):
    """Windows would refuse."""
    process, move, held = pytest.importorskip("psutil").Process(), Path.replace, []

    def noting(draft, path):
        held.append(str(path.resolve()) in {file.path for file in process.open_files()})
        return move(draft, path)

    monkeypatch.setattr(Path, "replace", noting)
    retype(2, "target", "No.")
    render(PATH, english)
    assert held and not any(held)


def test_a_copy_elsewhere_that_holds_edits_is_not_replaced(before, english):
    copy = Path("../elsewhere") / PATH
    render(PATH, english, folder=copy.parent, names={"the": "that"})
    edited = copy.read_bytes()
    with pytest.raises(OutputError, match="holds a person's edits"):
        render(PATH, english, folder=copy.parent)
    assert copy.read_bytes() == edited
