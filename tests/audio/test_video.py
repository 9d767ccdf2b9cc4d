import av
import numpy as np
import pytest
from av.stream import Disposition
from recordings import amount, frames, tone, write_film

from vivavoce.audio.decode import load, origin_s
from vivavoce.audio.video import CONTAINERS, DubTrack, container_for, holds, write_video

SUBTITLES = {
    "srt": "1\n00:00:01,000 --> 00:00:02,000\nA <i>small</i> café\n\n",
    "vtt": "WEBVTT\n\n00:00:01.000 --> 00:00:02.000\nA <i>small</i> café\n\n",
}
DUB = np.concatenate([np.zeros(24_000, "f4"), tone(3, 700, 24_000)])


def english(subtitles=""):
    return [DubTrack([DUB], 24_000, "eng", subtitles, "eng")]


@pytest.mark.parametrize(
    ("name", "kind", "film"),
    [
        ("a.mp4", "mp4", {}),
        ("a.mov", "mov", {}),
        ("a.mkv", "mkv", {}),
        ("a.mkv", "mp4", {}),
        ("a.webm", "webm", {"picture": "libvpx", "sound": "libopus"}),
        ("a.avi", "mkv", {"picture": "mpeg4", "sound": "pcm_s16le"}),
        ("a.ts", "mkv", {"zero_s": 100}),
    ],
)
def test_the_picture_is_untouched_and_the_dub_is_what_plays(tmp_path, name, kind, film):
    source, path = write_film(tmp_path / name, tone(4), 4, **film), tmp_path / f"dub.{kind}"
    assert holds(kind, source) and (container_for(source) == kind or kind == "mp4")
    write_video(path, source, english(SUBTITLES[CONTAINERS[kind].subtitles]), "deu")
    assert [pixels for _, pixels in frames(path)] == [pixels for _, pixels in frames(source)]
    heard = load(path)
    assert np.argmax(abs(heard) > 0.1) / 16_000 == pytest.approx(1, abs=0.05)
    assert amount(heard[20_000:], 700, 16_000) > 0.25 > 0.01 > amount(heard, 440, 16_000)
    with av.open(str(path)) as video:
        assert frames(path)[0][0] - origin_s(video) == pytest.approx(0, abs=0.07)
        tracks = [
            (s.language, bool(s.disposition & Disposition.default)) for s in video.streams.audio
        ]
        assert tracks == [("eng", True), ("ger" if kind == "mov" else "deu", False)]
        assert video.streams.subtitles[0].language == "eng"
        (cue,) = [cue for cue in video.demux(subtitles=0) if cue.size > 2]
        assert float(cue.pts * cue.time_base) == pytest.approx(1, abs=0.07)
        assert r"{\i1}small" in cue.decode()[0].ass.decode()
        assert "café" in cue.decode()[0].ass.decode()


@pytest.mark.parametrize(("kind", "start"), [("mp4", 2.5), ("mkv", 2.5), ("webm", 2.5), ("mp4", 2)])
def test_an_excerpt_has_just_its_own_frames_in_step_with_the_dub(tmp_path, kind, start):
    codecs = {"picture": "libvpx", "sound": "libopus"} if kind == "webm" else {}
    source, path = write_film(tmp_path / f"a.{kind}", tone(9), 9, **codecs), tmp_path / f"b.{kind}"
    write_video(path, source, english(), "deu", start=start, end=start + 4)
    with av.open(str(path)) as video:
        onset = np.argmax(abs(load(path)) > 0.1) / 16_000 + origin_s(video)
    _, on_screen = min(frames(path), key=lambda frame: abs(frame[0] - onset))
    wanted = frames(source)[round(10 * start) + 10][1]
    assert on_screen[0] == pytest.approx(wanted[0], abs=1)  # Each frame is brighter than the last.
    with av.open(str(path), options={"ignore_editlist": "1"}) as stored:
        assert 40 <= len(list(stored.decode(video=0))) <= 43


def test_a_container_that_cannot_take_the_picture_is_known_beforehand(tmp_path):
    assert not holds("webm", write_film(tmp_path / "a.mp4", tone(1), 1))


@pytest.mark.parametrize(
    ("name", "kind", "film"),
    [
        ("a.wmv", "avi", {"picture": "wmv2", "sound": "pcm_s16le"}),
        ("a.flv", "avi", {"picture": "flv"}),
        ("a.m2ts", "mkv", {"sound": "pcm_bluray"}),  # MKV holds the picture, but not this sound
    ],
)
def test_an_odd_codec_finds_a_container_and_the_original_is_kept(tmp_path, name, kind, film):
    source, path = write_film(tmp_path / name, tone(4), 4, **film), tmp_path / f"dub.{kind}"
    assert container_for(source) == kind
    write_video(path, source, english(SUBTITLES["srt"]), "deu")
    assert [pixels for _, pixels in frames(path)] == [pixels for _, pixels in frames(source)]
    assert frames(path)[-1][0] == pytest.approx(3.9, abs=0.15)
    assert amount(load(path)[20_000:], 700, 16_000) > 0.25
    with av.open(str(path)) as video:
        kept = np.concatenate([frame.to_ndarray()[0] for frame in video.decode(audio=1)])
        assert amount(kept, 440, video.streams.audio[1].rate) > 0.25


def test_recordings_joined_end_to_end_play_in_turn(tmp_path):
    source, path = write_film(tmp_path / "a.ts", tone(3), 3, zero_s=100), tmp_path / "dub.mkv"
    source.write_bytes(2 * source.read_bytes())
    write_video(path, source, english(), "deu")
    assert np.diff([time for time, _ in frames(path)]) == pytest.approx([0.1] * 59, abs=0.01)
