"""Nothing leaves the machine, and files that are passed on hold only what they seem to."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
from recordings import amount, tone, write_film, write_wav

from vivavoce import Pipeline
from vivavoce.audio.decode import load
from vivavoce.audio.video import DubTrack, write_video
from vivavoce.errors import InputError
from vivavoce.jobs.batch import run_jobs
from vivavoce.jobs.locations import Locations
from vivavoce.jobs.outputs import Outputs
from vivavoce.jobs.render import render, save_edits
from vivavoce.privacy import public_name

EXAMPLE = Path(__file__).parents[1] / "examples" / "concert.opus"

# A job, and then a request to the server, in a network that has only a loopback interface. ONNX
# Runtime would report after 9 s. The kernel counts every packet that finds no route.
ISOLATED = """
import fcntl, socket, struct, subprocess, sys, time, urllib.request
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sh22x", b"lo", 0x41))  # brings it up
vivavoce = [sys.executable, "-m", "vivavoce"]
options = ["--recognizer", "base", "--to", "en"]
server = subprocess.Popen([*vivavoce, "serve", "--port", "8123", "--data", "jobs", *options])
try:
    subprocess.run([*vivavoce, "translate", sys.argv[1], *options], check=True)
    body = b'{"model": "m", "voice": "alloy", "input": "Good morning."}'
    request = urllib.request.Request(
        "http://127.0.0.1:8123/v1/audio/speech", body, {"Content-Type": "application/json"}
    )
    while server.poll() is None:
        try:
            assert len(urllib.request.urlopen(request).read()) > 1000
            break
        except urllib.error.URLError as error:
            assert isinstance(error.reason, ConnectionRefusedError), error
            time.sleep(0.5)
    time.sleep(11)
    assert server.poll() is None
finally:
    server.terminate()
    server.wait()
rows = [line.split() for line in open("/proc/net/snmp")]
counts = {n[0] + k: int(v) for n, vs in zip(rows[::2], rows[1::2]) for k, v in zip(n[1:], vs[1:])}
print("sent", counts["Ip:OutNoRoutes"] + counts["Udp:OutDatagrams"])
"""


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(to="en", recognizer="base")


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs Linux's network namespaces")
def test_a_job_and_the_server_look_up_nothing_and_leave_no_stray_file(pipeline, tmp_path):
    pipeline.load()
    home, work = tmp_path / "home", tmp_path / "work"
    home.mkdir(), work.mkdir()
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    places = {"HOME": home, "TMPDIR": home, "VIVAVOCE_MODELS": pipeline.store.folder}
    command = ["unshare", "--net", "--map-root-user", sys.executable, "-c", ISOLATED, EXAMPLE]
    done = subprocess.run(command, cwd=work, env=kept | places, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1:] == ["sent 0"], done.stderr
    assert list(home.iterdir()) == []
    assert {path.name for path in work.iterdir()} == {
        *("concert.en.json", "concert.en.srt", "concert.en.wav", "jobs"),
        *(".concert.en.receipt", ".concert.en.speech"),
    }


def test_an_excerpt_holds_none_of_what_was_cut_away(pipeline, tmp_path):
    before, speech = tone(5.5, 3000), np.pad(load(EXAMPLE), 8000)
    film = write_film(tmp_path / "a.mp4", np.concatenate([before, speech, tone(3, 3000)]), 14)
    length_s = len(speech) / 16_000 - 0.4
    excerpt = pipeline.replace(start=5.7, end=5.7 + length_s)
    (outcome,) = run_jobs(excerpt, [film], tmp_path, "html,mp4")
    page, video = outcome.files
    (tmp_path / "b.opus").write_bytes(
        base64.b64decode(re.search('base64,(.*?)"', page.read_text("utf-8"))[1])
    )
    heard = load(tmp_path / "b.opus")
    assert (
        len(heard) / 16_000 == pytest.approx(length_s, abs=0.1)
        and amount(heard, 3000, 16_000) < 0.002
    )
    with av.open(str(video), options={"ignore_editlist": "1"}) as stored:
        assert all(s.duration * s.time_base < length_s + 0.2 for s in stored.streams.audio)


def test_files_name_no_folder_and_render_still_finds_them(pipeline, tmp_path):
    private, out = tmp_path / "client-x" / "secret", tmp_path / "deliver" / "out"
    private.mkdir(parents=True)
    (private / "names.csv").write_text("en,pronunciation\nconcert,kon-sert\n")
    voices = pipeline.store.folder / "onnx-community/Kokoro-82M-v1.0-ONNX/voices"
    styles = next(pipeline.store.folder.rglob("af_heart.bin"), voices / "af_heart.bin")
    voice, source = (shutil.copy(path, private) for path in (styles, EXAMPLE))
    own = pipeline.replace(glossary=private / "names.csv", voice=str(voice))
    (outcome,) = run_jobs(own, [source], out, "wav,json,html")
    for _ in range(2):
        assert not any(b"secret" in path.read_bytes() for path in out.glob("[!.]*"))
        again = render(out / "concert.en.json")
        assert again.respoken == () and again.document.media.path == "concert.opus"
    receipt = json.loads((out / "concert.en.json").read_text("utf-8"))["receipt"]
    assert receipt["options"]["glossary"] == "names.csv" and outcome.error is None


@pytest.mark.parametrize(
    ("name", "public"),
    [
        ("whisper-small + http://10.1.2.3:8000/v1#qwen3:8b", "whisper-small + qwen3:8b"),
        ("http://host/v1#/home/ana/models/a.gguf", "a.gguf"),
        ("/home/ana/tuned", "tuned"),
        (r"C:\Users\Ana\voice.onnx", "voice.onnx"),
        ("Helsinki-NLP/opus-mt-en-fr", "Helsinki-NLP/opus-mt-en-fr"),
    ],
)
def test_a_model_is_named_without_its_address(name, public):
    assert public_name(name) == public


def test_an_input_that_is_replaced_during_the_run_is_an_error(pipeline, tmp_path, monkeypatch):
    source, draft = write_wav(tmp_path / "a.wav", load(EXAMPLE)), Outputs.draft

    def replacing(*arguments):
        document = draft(*arguments)
        write_wav(source, tone(5))
        return document

    monkeypatch.setattr(Outputs, "draft", replacing)
    (outcome,) = run_jobs(pipeline, [source], tmp_path, "srt")
    assert isinstance(outcome.error, InputError) and "was changed" in str(outcome.error)
    assert not (tmp_path / "a.en.srt").exists()


def test_a_video_keeps_no_hidden_tag_of_its_tracks(tmp_path):
    film, tagged = write_film(tmp_path / "a.mkv", tone(1), 1), tmp_path / "b.mkv"
    with av.open(str(film)) as source, av.open(str(tagged), "w") as copy:
        for track in source.streams:
            tags = {"title": "Main", "location": "+48.85+002.35/", "comment": "/home/secret"}
            copy.add_stream_from_template(track).metadata.update(tags)
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = copy.streams[packet.stream.index]
            copy.mux(packet)
    write_video(
        tmp_path / "c.mkv", tagged, [DubTrack([tone(1)[:, None]], 16_000, "fre", "", "fre")], "eng"
    )
    written = (tmp_path / "c.mkv").read_bytes()
    assert b"secret" in tagged.read_bytes() and b"Main" in written
    assert b"secret" not in written and b"48.85" not in written


def test_deleted_and_replaced_words_do_not_stay_in_the_cues(tmp_path):
    cues = [
        "The code is <b>swordfish</b>.",
        "Tell Annabel &amp; me.",
        "<i>Well,</i>\nit's 5 o'clock!",
    ]
    text = "".join(f"00:0{n}.000 --> 00:0{n}.900\n{cue}\n\n" for n, cue in enumerate(cues))
    (source := tmp_path / "a.en.vtt").write_text(f"WEBVTT\n\n{text}")
    pipeline, out = Pipeline(), tmp_path / "out"
    (outcome,) = run_jobs(pipeline, [source], out, "vtt,json,html")
    assert [cue.text for cue in outcome.document.layout.cues] == cues
    document = replace(outcome.document, sentences=outcome.document.sentences[1:])
    save_edits(out / "a.en.json", document)
    render(out / "a.en.json", pipeline, names={"Annabel": "her"})
    assert not any(re.search(b"swordfish|Annabel", path.read_bytes()) for path in out.iterdir())
    shown = (out / "a.en.vtt").read_text("utf-8")
    assert "Tell her &amp; me." in shown and cues[2] in shown and "xx" not in shown


def test_a_prompt_is_not_taken_for_a_path(tmp_path):
    options = {"prompt": ".NET, TCP/IP", "recognizer": "/home/ana/tuned"}
    assert Locations(tmp_path / "a").publish_options(options) == options | {"recognizer": "tuned"}
