"""The sound files of a document whose words are given, so that nothing needs to be recognised."""

import json
from pathlib import Path

import numpy as np
import pytest
from recordings import tone, write_wav
from sentences import said

from vivavoce.audio.decode import load, probe, stream_channels
from vivavoce.audio.encode import write_audio
from vivavoce.document import Document, Media, Speaker
from vivavoce.dub import separation
from vivavoce.dub.loudness import block_powers, integrated_lufs, true_peak_db
from vivavoce.dub.mixing import Mixer
from vivavoce.errors import InputError, OptionError
from vivavoce.formats.document import write_document
from vivavoce.jobs.inputs import recordings_in
from vivavoce.jobs.render import render
from vivavoce.options import Options

RATE, STEREO = 22_050, ("FL", "FR")
PATH, STARTS = Path("talk.en.json"), (1, 11, 21)


def read(path):
    return np.concatenate(list(stream_channels(path)))


def lufs(path):
    return integrated_lufs(block_powers(read(path), RATE, STEREO))


@pytest.fixture
def talk(synthetic, tmp_path, monkeypatch):
    """Three loud sentences over a chord, in stereo."""
    monkeypatch.chdir(tmp_path)
    speech = load(synthetic("La chambre était vraiment très sale.", "fr"), rate=RATE)
    samples = np.column_stack([tone(27, hz, RATE, 0.015) for hz in (220, 330)])
    for start in STARTS:
        samples[start * RATE :][: len(speech)] += 0.9 / abs(speech).max() * speech[:, None]
    write_wav(Path("talk.wav"), samples, RATE)
    seconds = len(speech) / RATE
    sentences = tuple(
        said(
            "a b", at + 0.25, at + seconds - 0.25, "The room was really dirty.", id=at, speaker=who
        )
        for at, who in zip(STARTS, ["Ann", "../ann", "Ann"], strict=True)
    )
    speakers = dict.fromkeys(["Ann", "../ann"], Speaker(120))
    write_document(PATH, Document(Media("talk.wav", 27), {}, speakers, sentences))
    return samples


@pytest.fixture
def work_done(monkeypatch):
    """The tiles that are mixed, and how many are separated."""
    done, mix, separate = {"mixed": [], "separated": []}, Mixer.mix, separation.separate
    monkeypatch.setattr(
        Mixer, "mix", lambda m, t, g: done["mixed"].append(t.number) or mix(m, t, g)
    )
    monkeypatch.setattr(
        separation, "separate", lambda *a: done["separated"].append(1) or separate(*a)
    )
    return done


def retype(text):
    data = json.loads(PATH.read_text("utf-8"))
    data["sentences"][1]["target"]["text"] = text
    PATH.write_text(json.dumps(data), "utf-8")


@pytest.mark.parametrize("loudness", ["source", -23, -11])
def test_the_dub_has_the_sources_form_and_the_loudness_asked_for(talk, english, loudness):
    render(PATH, english, "wav", loudness=loudness)
    assert probe("talk.en.wav") == probe("talk.wav")
    wanted = (
        pytest.approx(lufs("talk.wav"), abs=1)
        if loudness == "source"
        else pytest.approx(loudness, abs=0.3)
    )
    assert lufs("talk.en.wav") == wanted and true_peak_db(read("talk.en.wav")) < -1.4


def test_the_stems_add_up_to_the_mix_and_are_no_recordings_to_dub(talk, english):
    render(PATH, english, "wav,stems")
    render(PATH, english, loudness=-16)
    stems = sorted(Path("talk.en.stems").iterdir())
    assert [path.stem for path in stems] == ["background", "speaker-Ann", "speaker-_ann"]
    assert np.allclose(sum(map(read, stems)), read("talk.en.wav"), atol=1e-4)
    assert not read(stems[2])[: 10 * RATE].any() and read(stems[2]).any()
    assert list(recordings_in(Path())) == [Path("talk.wav")]


def test_an_edit_separates_nothing_and_mixes_only_its_own_place(talk, english, work_done):
    render(PATH, english, "wav")
    retype("The room was quite filthy.")
    work_done.update(mixed=[], separated=[])
    render(PATH, english)
    assert work_done == {"mixed": [2], "separated": []}
    patched = Path("talk.en.wav").read_bytes()
    Path("talk.en.wav").write_bytes(patched[:-5000] + bytes(5000))  # Damage is not copied.
    render(PATH, english, force=True)
    assert Path("talk.en.wav").read_bytes() == patched
    Path("talk.en.wav").unlink()
    render(PATH, english)
    assert Path("talk.en.wav").read_bytes() == patched and not work_done["separated"]


def test_a_changed_recording_or_background_is_noticed(talk, english):
    render(PATH, english, "wav")
    talk[5 * RATE : 10 * RATE] = 0
    write_wav(Path("talk.wav"), talk, RATE)
    render(PATH, english)
    assert not read("talk.en.wav")[6 * RATE : 9 * RATE].any()
    for level in 0.02, 0:
        write_wav(Path("effects.wav"), tone(27, 150, RATE, level), RATE)
        render(PATH, background="effects.wav") if level else render(PATH)
        assert read("talk.en.wav")[6 * RATE : 9 * RATE].any() == bool(level)


@pytest.mark.parametrize("kind", ["wav", "flac", "m4a", "opus", "mp3"])
def test_surround_sound_is_written_with_its_channels_in_their_places(tmp_path, kind):
    channels, samples = ("FL", "FR", "FC", "LFE", "SL", "SR"), np.zeros((48_000, 6), "f4")
    samples[:, 4] = tone(1, rate=48_000)
    write_audio(path := tmp_path / f"a.{kind}", samples, 48_000, channels)
    levels = read(path).std(axis=0)
    assert (len(levels), levels.argmax()) == ((2, 0) if kind == "mp3" else (6, 4))


def test_a_wrong_background_or_loudness_is_refused_by_name(talk, english):
    assert Options(loudness="−16,5 LUFS").loudness == -16.5
    for options in {"loudness": "16"}, {"loudness": "nan"}, {"background": "kep"}:
        with pytest.raises(OptionError, match=next(iter(options))):
            Options(**options)
    with pytest.raises(InputError, match=r"gone\.wav"):
        render(PATH, english, "wav", background="gone.wav")
