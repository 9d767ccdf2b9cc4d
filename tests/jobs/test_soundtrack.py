"""The sound files of a document whose words are given, so that nothing needs to be recognised."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from recordings import tone, write_film, write_wav
from sentences import said

from vivavoce.audio.decode import load, probe, stream_channels
from vivavoce.audio.encode import write_audio
from vivavoce.audio.wav import pcm, read_wav, wav_header
from vivavoce.cache import MemoryCache
from vivavoce.document import Document, Media, Speaker
from vivavoce.dub import separation, splicing
from vivavoce.dub.loudness import block_powers, integrated_lufs, true_peak_db
from vivavoce.dub.mixing import Mixer
from vivavoce.errors import InputError, OptionError, OutputError
from vivavoce.formats.document import laid_out, write_document
from vivavoce.jobs import outputs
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


def retype(text, index=1):
    data = json.loads(PATH.read_text("utf-8"))
    data["sentences"][index]["target"]["text"] = text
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
    assert Path("talk.en.wav").read_bytes() == patched and work_done["mixed"] == [2, 5]
    Path("talk.en.wav").unlink()
    render(PATH, english)
    assert Path("talk.en.wav").read_bytes() == patched and not work_done["separated"]


@pytest.mark.parametrize("text", ["No.", "The room was dirty, and so was all of the house."])
def test_an_edit_that_changes_the_length_gives_the_bytes_of_a_whole_mix(talk, english, text):
    """With no recording, the dub ends with its last sentence. One speaker loses their stem."""
    Path("talk.wav").unlink()
    render(PATH, english, "wav,stems")
    before = probe("talk.en.wav").duration
    retype(text, 2)
    PATH.write_text(PATH.read_text("utf-8").replace('"speaker": "../ann"', '"speaker": "Ann"'))
    render(PATH, english)
    render(PATH, english, folder="whole")
    patched, whole = (
        {path.name: path.read_bytes() for path in Path(folder).glob("talk.en.stems/*")}
        | {"": Path(folder, "talk.en.wav").read_bytes()}
        for folder in (".", "whole")
    )
    assert patched == whole and len(whole) == 3 and probe("talk.en.wav").duration != before


@pytest.mark.parametrize("channels", [("FC",), STEREO, ("FL", "FR", "FC", "LFE", "SL", "SR")])
def test_a_wav_file_is_written_and_read_as_ffmpeg_does_it(tmp_path, channels):
    samples = np.random.default_rng(0).uniform(-1, 1, (RATE + 7, len(channels))).astype("f4")
    write_audio(path := tmp_path / "a.wav", samples, RATE, channels)
    assert path.read_bytes() == wav_header(len(samples), RATE, channels) + pcm(samples)
    assert np.array_equal(np.concatenate(list(read_wav(path, RATE, channels))), read(path))
    assert read_wav(path, 2 * RATE, channels) is None
    hours = 30  # Plain WAV ends at 4 GB.
    path.write_bytes(wav_header(hours * 3600 * RATE, RATE, channels) + pcm(samples))
    assert path.read_bytes()[:4] == b"RF64" and probe(path).channels == channels
    assert np.allclose(read(path), samples, atol=1e-4)


def test_an_edit_of_a_video_encodes_only_its_own_place(talk, english, monkeypatch):
    monkeypatch.setattr(splicing, "_SEGMENT", 4 * splicing._MARGIN)
    write_film(Path("talk.mp4"), load("talk.wav"), 27)
    PATH.write_text(PATH.read_text("utf-8").replace("talk.wav", "talk.mp4"))
    encoded, packets = [], splicing.packets
    monkeypatch.setattr(splicing, "packets", lambda *a: encoded.append(1) or packets(*a))
    render(PATH, english, "wav,mp4", background="between")
    retype("The room was quite filthy.")
    whole, encoded[:] = len(encoded), []
    render(PATH, english)
    assert 2 < len(encoded) < whole / 2
    Path(".talk.en.speech").unlink()
    render(PATH, english, folder="whole")
    assert Path("talk.en.mp4").read_bytes() == Path("whole/talk.en.mp4").read_bytes()


@pytest.mark.parametrize(("kind", "rate"), [("m4a", 22_050), ("opus", 48_000), ("opus", 44_100)])
def test_sound_that_is_encoded_in_segments_has_no_seams(synthetic, tmp_path, kind, rate):
    speech = load(synthetic("La chambre était vraiment très sale.", "fr"), rate=rate)
    samples = np.resize(speech, 3 * splicing._SEGMENT + 500)[:, None]
    errors, cache = [], MemoryCache()
    for encode in None, *2 * [partial(splicing.spliced_packets, cache=cache)]:
        write_audio(path := tmp_path / f"a.{kind}", samples, rate, encode=encode)
        heard = load(path, rate=rate)
        assert len(samples) <= len(heard) < len(samples) + 2048
        wrong = np.square(heard[: len(samples)] - samples[:, 0])
        errors.append(np.add.reduceat(wrong, np.arange(0, len(wrong), 2048)))
    whole, spliced, restored = errors
    assert cache and np.array_equal(spliced, restored)
    assert spliced.sum() < 1.3 * whole.sum() and spliced.max() < 2 * whole.max()


@pytest.mark.parametrize("name", ["talk.en.json", "talk.en.srt"])
def test_a_file_that_is_saved_while_the_drafts_are_hashed_is_kept(talk, english, monkeypatch, name):
    def saving(*arguments):
        Path(name).write_bytes(Path(name).read_bytes().replace(b"dirty", b"grimy"))
        return laid_out(*arguments)

    render(PATH, english, "wav,srt")
    monkeypatch.setattr("vivavoce.jobs.outputs.laid_out", saving)
    with pytest.raises(OutputError, match=name):
        render(PATH, english)
    assert b"grimy" in Path(name).read_bytes()


def test_a_kill_before_the_sound_is_replaced_leaves_no_old_speech(talk, english, monkeypatch):
    def killed(draft, *others):
        if draft.suffix == ".wav":
            raise KeyboardInterrupt
        return put_in_place(draft, *others)

    render(PATH, english, "wav")
    old, put_in_place = Path("talk.en.wav").read_bytes(), outputs._put_in_place
    retype("The room was quite filthy.")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(outputs, "_put_in_place", killed)
        render(PATH, english)
    assert Path("talk.en.wav").read_bytes() == old
    render(PATH, english)
    render(PATH, english, folder="whole")
    assert Path("talk.en.wav").read_bytes() == Path("whole/talk.en.wav").read_bytes() != old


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
