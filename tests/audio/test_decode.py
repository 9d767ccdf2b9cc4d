import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import amount, tone, write_film, write_wav

from vivavoce.audio.blocks import Tape, as_frame, joined, regrouped
from vivavoce.audio.decode import load, probe, resample, select_track, stream, stream_channels
from vivavoce.audio.encode import audio_bytes, write_audio
from vivavoce.errors import InputError, OptionError, OutputError

KINDS = ["wav", "flac", "mp3", "m4a", "opus"]
SWEEP = (0.3 * np.sin(2 * np.pi * (200 + 20 * (t := np.arange(96_000) / 16_000)) * t)).astype("f4")


@pytest.mark.parametrize("kind", KINDS)
def test_sound_comes_back_in_time_and_an_excerpt_is_exactly_its_part(tmp_path, kind):
    path = tmp_path / f"sweep.{kind}"
    write_audio(path, regrouped([resample(SWEEP, 16_000, 22_050)], 5000), 22_050)
    whole = load(path)
    assert 0 <= len(whole) - len(SWEEP) < 800  # AAC fills its last frame
    assert np.corrcoef(whole[: len(SWEEP)], SWEEP)[0, 1] > 0.99
    assert load(path, 4.3217, 5.5) == pytest.approx(whole[69_147:88_000], abs=2e-3)
    with pytest.raises(InputError, match="ends before the start time of 60 s"):
        load(path, start=60)


@pytest.mark.parametrize(
    "gains", [[1, 1], [1, 0], [0, 1], [1, -1], [0, 0, 1, 0, 0, 0], [0] * 7 + [1]]
)
def test_speech_survives_at_its_level_on_any_channels(tmp_path, gains):
    channels = SWEEP[:, None] * np.array(gains, "f4")
    assert abs(load(write_wav(tmp_path / "a.wav", channels)) - SWEEP).max() < 1e-4
    assert abs(load((channels, 16_000)) - SWEEP).max() < 1e-4
    assert abs(load((channels.T, 16_000)) - SWEEP).max() < 1e-4


def test_two_callers_on_two_channels_are_both_heard():
    mono = load((np.stack([tone(2, 300), tone(2, 500)]), 16_000))
    assert amount(mono, 300, 16_000) == pytest.approx(amount(mono, 500, 16_000), rel=0.01)
    assert amount(mono, 300, 16_000) > 0.2


def test_opposite_polarity_after_a_jingle_in_phase_is_not_cancelled():
    left = np.concatenate([tone(8), tone(2, 300)])
    right = np.concatenate([tone(8), -tone(2, 300)])
    assert amount(load((np.stack([left, right]), 16_000), start=8), 300, 16_000) > 0.29


@pytest.mark.parametrize(("dtype", "scale", "middle"), [("i2", 2**15, 0), ("u1", 128, 128)])
def test_integer_arrays_are_scaled(dtype, scale, middle):
    samples = (SWEEP * scale + middle).round().astype(dtype)
    assert abs(load((samples, 16_000)) - SWEEP).max() <= 1 / scale


@pytest.mark.parametrize(
    "sound", [(np.zeros((2, 2, 9)), 8000), (np.zeros(9), 0), (np.array(["a"]), 8000)]
)
def test_arrays_that_are_no_sound_are_refused(sound):
    with pytest.raises(InputError):
        probe(sound)


def test_values_that_are_no_numbers_become_silence():
    assert load((np.array([0.5, np.nan, np.inf]), 16_000)).tolist() == [0.5, 0, 0]


def test_telephone_sound_is_resampled_and_keeps_its_low_level(tmp_path):
    samples = load(write_wav(tmp_path / "a.wav", tone(2, rate=8000, level=0.01), 8000))
    assert abs(samples - tone(2, level=0.01))[50:-50].max() < 1e-4


@pytest.mark.parametrize("name", ["-i.wav", "l'été à 50%d.wav", "concat:a.wav", "pipe:0.wav"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_audio(type(tmp_path)(name), SWEEP, 16_000)
    assert abs(load(name) - SWEEP).max() < 1e-4


def test_a_playlist_opens_nothing_else(tmp_path):
    write_wav(tmp_path / "other.wav", SWEEP)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match=r"list\.wav"):
        load(tmp_path / "list.wav")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("content", "cause"), [("", "is empty"), ("Dear Ana,\n" * 99, "no")])
def test_a_file_that_is_no_recording_is_named(tmp_path, kind, content, cause):
    (tmp_path / f"a.{kind}").write_text(content)
    with pytest.raises(InputError, match=rf"a\.{kind} .*{cause}"):
        load(tmp_path / f"a.{kind}")


def test_a_silent_film_and_a_missing_file_are_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.mp4 has no sound"):
        probe(write_film(tmp_path / "a.mp4", None, 1, sound=None))
    with pytest.raises(InputError, match=r"b\.mp4: No such file"):
        probe(tmp_path / "b.mp4")


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3"])
def test_a_cut_off_file_gives_what_is_there_with_a_notice(tmp_path, caplog, kind):
    whole = audio_bytes(SWEEP, 16_000, kind)
    (path := tmp_path / f"a.{kind}").write_bytes(whole)
    load(path)
    assert not caplog.text
    path.write_bytes(whole[: len(whole) // 2])
    assert 2 < len(load(path)) / 16_000 < 4
    assert f"a.{kind} is" in caplog.text and "cut off" in caplog.text


def test_cover_art_is_no_picture(tmp_path):
    with av.open(str(tmp_path / "song.mp3"), "w") as song:
        audio = song.add_stream("libmp3lame", rate=16_000, layout="mono")
        art = song.add_stream("png", width=8, height=8, pix_fmt="rgb24")
        art.disposition = av.stream.Disposition.attached_pic
        song.mux(art.encode(av.VideoFrame(8, 8, "rgb24")) + art.encode(None))
        frame = av.AudioFrame.from_ndarray(SWEEP[None], format="flt", layout="mono")
        frame.sample_rate = 16_000
        song.mux(audio.encode(frame) + audio.encode(None))
    with av.open(str(tmp_path / "song.mp3")) as song:
        assert song.streams.video
    assert not probe(tmp_path / "song.mp3").has_picture
    assert len(load(tmp_path / "song.mp3")) == len(SWEEP)


@pytest.mark.parametrize(("name", "zero_s"), [("a.mp4", 0), ("a.mkv", 0), ("a.ts", 100)])
def test_sound_that_starts_after_the_picture_keeps_its_place(tmp_path, caplog, name, zero_s):
    path = write_film(tmp_path / name, tone(2), 4, delay_s=1.5, zero_s=zero_s)
    assert probe(path).has_picture
    assert np.argmax(abs(load(path)) > 0.1) / 16_000 == pytest.approx(1.5, abs=0.01)
    assert not caplog.text


def test_a_browser_recording_with_no_duration_and_a_dropout_keeps_time(tmp_path):
    with av.open(str(tmp_path / "a.webm"), "w", container_options={"live": "1"}) as file:
        track = file.add_stream("libopus", rate=16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone(3)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = 16_000, 0
        packets = track.encode(frame) + track.encode(None)
        file.mux(packets[:50] + packets[100:])
    samples = load(tmp_path / "a.webm")
    assert probe(tmp_path / "a.webm").duration is None
    assert len(samples) == pytest.approx(48_000, abs=200)
    assert not samples[17_000:31_000].any()


def test_recordings_of_two_rates_joined_end_to_end_are_both_read(tmp_path):
    parts = (audio_bytes(tone(2, rate=rate), rate, "aac") for rate in (44_100, 22_050))
    (tmp_path / "a.aac").write_bytes(b"".join(parts))
    assert amount(load(tmp_path / "a.aac")[40_000:56_000], 440, 16_000) > 0.25


def test_blocks_are_short(tmp_path):
    assert max(map(len, stream(write_wav(tmp_path / "a.wav", SWEEP)))) <= 16_000


def test_a_failure_while_writing_leaves_no_file(tmp_path):
    def failing():
        yield SWEEP
        raise OSError(28, "No space left on device")

    with pytest.raises(OutputError, match="No space left"):
        write_audio(tmp_path / "a.wav", failing(), 16_000)
    with pytest.raises(OptionError, match="choose from wav"):
        write_audio(tmp_path / "a.xyz", SWEEP, 16_000)
    assert not list(tmp_path.iterdir())


@given(st.integers(0, 3000), st.sampled_from([8000, 22_050, 24_000, 48_000]))
def test_resampling_gives_the_exact_length(length, rate):
    assert len(resample(SWEEP[:length], 16_000, rate)) == round(length * rate / 16_000)


@given(st.integers(1, 40), st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40))))
def test_a_tape_reads_what_a_slice_would(size, steps):
    samples = np.arange(100, dtype="f4")
    tape, padded, first = Tape(regrouped([samples], size)), joined([samples, np.zeros(9999)]), 0
    for skip, length in steps:
        first += skip
        assert tape.read(first, first + length).tolist() == padded[first : first + length].tolist()


def two_languages(path):
    """An English default track at 300 Hz, and a French one at 500 Hz."""
    with av.open(f"file:{path}", "w") as film:
        tracks = [film.add_stream("flac", rate=16_000, layout="mono") for _ in range(2)]
        tracks[0].disposition = av.stream.Disposition.default
        for track, tag in zip(tracks, ("eng", "fre"), strict=True):
            track.metadata["language"] = tag
        for track, hz in zip(tracks, (300, 500), strict=True):
            frame = as_frame(tone(1, hz), 16_000)
            frame.pts = 0
            film.mux(track.encode(frame) + track.encode(None))
    return path


@pytest.mark.parametrize(
    ("number", "language", "hz"),
    [(None, None, 300), (None, "fr-CA", 500), (None, "de", 300), (2, None, 500), (1, "fr", 300)],
)
def test_a_track_is_selected_by_number_then_language_then_default(tmp_path, number, language, hz):
    sound = select_track(two_languages(tmp_path / "film.mkv"), number, language)
    assert amount(load(sound), hz, 16_000) == pytest.approx(0.3, abs=0.02)


def test_a_track_that_is_not_there_is_refused_with_those_that_are(tmp_path):
    with pytest.raises(OptionError, match=r"no sound track 3; it has 1 \(en\), 2 \(fr\)"):
        select_track(two_languages(tmp_path / "film.mkv"), 3)


@pytest.mark.parametrize("rate", [None, 16_000])
def test_channels_are_streamed_apart(tmp_path, rate):
    pitches = range(300, 900, 100)
    path = write_wav(
        tmp_path / "six.wav", np.column_stack([tone(4, hz, 44_100) for hz in pitches]), 44_100
    )
    samples = np.concatenate(list(stream_channels(path, 2.5, 3.5, rate)))
    assert samples.shape == (rate or 44_100, 6)
    assert probe(path).channels[2:4] == ("FC", "LFE")
    for channel, hz in zip(samples.T, pitches, strict=True):
        assert amount(channel, hz, rate or 44_100) == pytest.approx(0.3, abs=0.01)
