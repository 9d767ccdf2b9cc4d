import json
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from vivavoce.audio.decode import load, resample
from vivavoce.audio.noise import active_power
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE
from vivavoce.server import priority
from vivavoce.server.limits import Limits
from vivavoce.server.live.echo import EchoDetector
from vivavoce.server.live.turns import TurnDetector
from vivavoce.server.pcm import to_pcm
from vivavoce.text.words import bare

PACKS = Path(__file__).parents[1] / "packs" / "samples"
SILENCE = np.zeros(RATE, np.float32)


@contextmanager
def live(client, query="from=fr&to=en"):
    with connect(f"ws{client.url[4:]}/v1/live?{query}", proxy=None) as socket:
        socket.first = json.loads(socket.recv(300))
        yield socket


def say(socket, *sounds):
    data = to_pcm(np.concatenate(sounds))
    for start in range(0, len(data), 3200):
        socket.send(data[start : start + 3200])


def until(socket, **wanted):
    """The events up to the first with these fields, and the sound that came among them."""
    events, sound = [], b""
    while not (events and wanted.items() <= events[-1].items()):
        if isinstance(message := socket.recv(300), bytes):
            sound += message
        else:
            events.append(json.loads(message))
    return events, np.frombuffer(sound, "<i2").astype(np.float32) / 32768


def sentences(events):
    return [event["sentence"] for event in events if event["type"] == "sentence"]


def test_a_turn_is_translated_and_spoken_but_its_echo_is_not(serving, tmp_path, french):
    with serving(tmp_path) as client, live(client) as socket:
        assert socket.first["type"] == "ready"
        say(socket, load(french), SILENCE)
        events, sound = until(socket, state="done")
        [sentence] = sentences(events)
        assert "bikes" in sentence["target"]["text"]
        assert [event["type"] for event in events[-3:]] == ["sentence", "spoken", "turn"]
        length_s = sentence["target"]["end"] - sentence["target"]["start"]
        assert len(sound) / RATE == pytest.approx(length_s, abs=0.1)

        say(socket, 0.3 * sound, SILENCE)
        assert {event["type"] for event in until(socket, state="done")[0]} == {"turn"}
    assert not [
        path for path in tmp_path.rglob("[!.]*") if path.is_file() and path.stat().st_size > 99
    ]


def test_an_answer_begun_in_a_pause_is_dropped_when_the_speaker_goes_on(client, french, synthetic):
    more, breath = load(synthetic("Le train part demain matin.", "fr")), SILENCE[: RATE // 4]
    with live(client) as socket:
        socket.send('{"type": "talk", "language": "fr"}')
        say(socket, load(french), breath)
        events = []
        while not (events and "habitants" in events[-1].get("text", "")):
            socket.send(bytes(2))  # The microphone is still open, and time barely moves.
            with suppress(TimeoutError):
                events.append(json.loads(socket.recv(0.2)))
        say(socket, more, breath)
        socket.send('{"type": "end"}')
        said = sentences(events + until(socket, state="done")[0])
    english = " ".join(sentence["target"]["text"] for sentence in said)
    assert (english.count("bikes"), english.count("train")) == (1, 1)
    assert [sentence["id"] for sentence in said] == list(range(1, len(said) + 1))


def test_each_side_is_detected_and_answered_in_the_other_language(client, french, english):
    with live(client, "between=fr,en") as socket:
        say(socket, load(french), SILENCE, load(english), SILENCE)
        first, second = sentences(until(socket, type="spoken", id=2)[0])
    sides = [(s["source"]["language"], s["target"]["language"]) for s in (first, second)]
    assert sides == [("fr", "en"), ("en", "fr")]
    assert "language" not in first["flags"] + second["flags"]


def test_french_on_the_english_button_goes_to_the_french_side_and_is_flagged(client, french):
    with live(client, "between=fr,en") as socket:
        socket.send('{"type": "talk", "language": "en"}')
        say(socket, load(french))
        socket.send('{"type": "end"}')
        [sentence] = sentences(until(socket, state="done")[0])
    assert "bikes" in sentence["target"]["text"]
    assert "language" in sentence["flags"]


def test_a_french_word_is_never_passed_off_as_english(client, synthetic):
    with live(client, "between=fr,en") as socket:
        for word in ("sept", "ensemble", "allô"):
            say(socket, load(synthetic(word, "fr")), SILENCE)
            [sentence] = sentences(until(socket, state="done")[0])
            assert sentence["source"]["language"] == "fr" or sentence["flags"]


def test_a_pack_hears_its_own_side_and_whisper_the_other(serving, tmp_path, french):
    shutil.unpack_archive(PACKS / "words.zip", tmp_path / "pack")
    with (
        serving(tmp_path / "data", {"pack": tmp_path / "pack"}) as client,
        live(client, "between=en,fr") as socket,
    ):
        say(socket, SILENCE, load(PACKS / "digits.flac"), SILENCE, load(french), SILENCE)
        first, second = sentences(until(socket, type="spoken", id=2)[0])
    assert {bare(word["text"]) for word in first["source"]["words"]} == {"one", "two", "six"}
    assert "bikes" in second["target"]["text"]


@pytest.mark.parametrize(("language", "poor"), [("fr", False), ("zh", True)])
def test_a_language_that_is_translated_poorly_is_named_at_the_start(client, language, poor):
    with live(client, f"from={language}&to=en") as socket:
        assert ("poorly" in (socket.first["advice"] or "")) == poor


def test_words_appear_while_a_button_is_held_and_cancel_drops_them(client, french):
    with live(client) as socket:
        socket.send('{"type": "talk"}')
        say(socket, load(french, end=2.2))
        socket.send('{"type": "cancel"}')
        assert not sentences(until(socket, state="done")[0])
        socket.send('{"type": "talk", "language": "fr"}')
        say(socket, SILENCE, load(french, end=2.6))
        events, _ = until(socket, type="partial")
        assert not sentences(events)
        assert events[-1]["text"]


def test_a_monologue_gives_up_its_finished_sentences_while_it_goes_on(client, french, synthetic):
    other = synthetic("Tout le monde sait que le train arrive toujours en retard le lundi.", "fr")
    clips = fed(TurnDetector(), np.concatenate([load(other), SILENCE, load(french), SILENCE] * 2))
    events = []
    with live(client) as socket:
        socket.send('{"type": "talk"}')
        socket.send(to_pcm(np.concatenate([clip.samples for clip in clips])[: 12 * RATE]))
        while not sentences(events):
            socket.send(bytes(2))  # The microphone is still open, and time barely moves.
            with suppress(TimeoutError):
                events.append(json.loads(socket.recv(0.2)))
    assert sentences(events)[0]["source"]["text"].startswith("Tout le monde")
    assert [e["state"] for e in events if e["type"] == "turn"][:2] == ["started", "ended"]


def test_the_client_learns_which_sound_is_answered_and_which_turns_belong_together(client, english):
    said = load(english)
    with live(client, "from=en&to=fr") as socket:
        say(socket, SILENCE, said[:RATE])
        socket.send('{"type": "ping"}')
        assert 0.5 < until(socket, type="pong")[0][-1]["answered"] < 1.3
        say(socket, said[RATE:], SILENCE, said, *[SILENCE] * 4, said)
        socket.send('{"type": "end"}')
        events = [event for _ in range(3) for event in until(socket, state="done")[0]]
    assert [event["passage"] for event in events if "passage" in event] == [1, 1, 2]
    assert events[-1]["answered"] == pytest.approx(6 + 3 * len(said) / RATE, abs=0.04)


def test_a_typed_turn_keeps_its_stress_and_a_bad_one_is_explained(client):
    with live(client) as socket:
        socket.send('{"type": "text", "text": "an *open mark", "language": "en", "ref": "a"}')
        assert "not closed" in until(socket, type="error", ref="a")[0][-1]["error"]["message"]
        socket.send('{"type": "text", "text": "Five *eight* one.", "language": "en"}')
        events, sound = until(socket, type="spoken")
    assert [event.get("state") for event in events[:2]] == ["started", "ended"]
    assert sentences(events)[0]["target"]["text"] == "Five *eight* one."
    assert len(sound) > RATE / 2


def test_a_fault_in_one_turn_ends_no_conversation_and_logs_no_words(client, monkeypatch, caplog):
    def faulty(_, sentences, **settings):
        raise KeyError(sentences[0].source.text)

    typed = json.dumps({"type": "text", "text": "My PIN", "language": "en"})
    with live(client) as socket:
        with monkeypatch.context() as patch:
            patch.setattr(Pipeline, "start", faulty)
            socket.send(typed)
            assert until(socket, type="error")[0][-1]["error"]["code"] == "server_error"
        socket.send(typed)
        assert sentences(until(socket, type="spoken")[0])
    assert "KeyError" in caplog.text
    assert "PIN" not in caplog.text


def test_a_frame_over_the_limit_closes_its_connection(client):
    with live(client) as socket, pytest.raises(ConnectionClosed):
        socket.send(bytes(Limits().frame_bytes + 2))
        socket.recv(300)


@pytest.mark.parametrize("frame", [b"odd", "{", '{"type": "shout"}', "[]"])
def test_a_malformed_frame_closes_only_its_own_connection(client, frame):
    with live(client) as other, live(client) as socket:
        socket.send(frame)
        assert json.loads(socket.recv(300))["error"]["code"] == "malformed_frame"
        with pytest.raises(ConnectionClosed):
            socket.recv(300)
        assert other.ping().wait(300)


@pytest.mark.parametrize(
    "query", ["between=fr", "between=en,en", "from=mdw", "to=nonsense-", "translator=mine"]
)
def test_what_cannot_be_interpreted_is_refused_at_once(client, query):
    with live(client, query) as socket:
        assert socket.first["type"] == "error"


def test_the_backlog_is_bounded_and_a_dropped_connection_frees_its_place(serving, tmp_path, french):
    with serving(tmp_path, limits=Limits(backlog_s=1, conversations=1)) as client:
        with live(client) as socket:
            with live(client) as second:
                assert second.first["error"]["code"] == "busy"
            socket.send(to_pcm(np.concatenate([load(french), SILENCE] * 4)))
            assert until(socket, type="error")[0][-1]["error"]["code"] == "backlog"
        for _ in range(100):
            with live(client) as again:
                if again.first["type"] == "ready":
                    break
        assert again.first["type"] == "ready"


def test_a_finished_or_dropped_turn_holds_up_no_request(client, french, monkeypatch):
    monkeypatch.setattr(priority, "_HOLD_S", 600)  # longer than the client waits
    request = {"input": "Hi.", "response_format": "pcm"}
    with live(client) as socket:
        say(socket, load(french, end=2.2), SILENCE)
        until(socket, state="done")
        assert client.post("/v1/audio/speech", json=request).is_success
        say(socket, load(french, end=2.2))
        until(socket, state="started")
    assert client.post("/v1/audio/speech", json=request).is_success


def fed(turns, samples):
    return [clip for at in range(0, len(samples), 320) for clip in turns.feed(samples[at:][:320])]


def test_turns_end_at_pauses_and_silence_is_not_kept(french, english):
    turns, first = TurnDetector(), load(french)
    clips = fed(turns, np.concatenate([first, SILENCE, load(english), *[SILENCE] * 10]))
    assert len(clips) == 2
    assert clips[1].start == pytest.approx(len(first) / RATE + 1 + 0.25 - 0.3, abs=0.15)
    assert not turns.open
    assert turns.clip().duration < 0.5


def test_speech_without_a_pause_is_cut_and_none_is_lost(english):
    turns, speech = TurnDetector(), np.tile(load(english, 0.3, 1.5), 50)
    clips = fed(turns, speech) + turns.end()
    assert max(clip.duration for clip in clips) < 25
    assert sum(clip.duration for clip in clips) == pytest.approx(60, abs=0.1)


def test_a_finished_sentence_ends_after_a_shorter_pause_unless_a_button_is_held(english):
    for held, pause_s, count in [(False, 0.3, 0), (False, 0.55, 1), (True, 0.55, 0)]:
        turns = TurnDetector()
        turns.held = held
        assert not fed(turns, np.pad(load(english)[: -RATE // 4], (0, round(pause_s * RATE))))
        assert len(turns.end_sentence()) == count


def test_a_speaker_who_drops_their_voice_is_not_taken_for_the_room(french):
    speech = load(french)[RATE // 4 : -RATE // 4]
    [clip] = fed(TurnDetector(), np.concatenate([speech, speech, speech / 6, SILENCE]))
    assert clip.duration == pytest.approx(3 * len(speech) / RATE, abs=0.4)


@pytest.mark.parametrize("noise", ["restaurant", "babble_mixed"])
def test_a_turn_ends_promptly_among_other_peoples_talk(data, french, noise):
    speech = np.pad(load(french)[RATE // 4 : -RATE // 4], (10 * RATE, round(1.2 * RATE)))
    room = np.resize(load(data / f"noise/audio/{noise}.opus"), len(speech))
    room *= np.sqrt(active_power(speech) / np.mean(room**2)) * 10 ** (-14 / 20)
    last = fed(TurnDetector(), speech + room)[-1]
    assert 8 < last.start < 10
    assert last.end == pytest.approx(len(speech) / RATE - 1.2, abs=0.5)


def test_speech_that_is_taken_for_other_peoples_talk_is_reported(data, french):
    quiet, loud = TurnDetector(), TurnDetector()
    fed(quiet, load(french))
    fed(loud, load(data / "noise/audio/babble_mixed.opus", 0, 12))
    assert loud.ignoring and not quiet.ignoring


def test_an_echo_through_a_room_is_told_from_a_person_repeating_the_words(english):
    echo, said = EchoDetector(), load(english)
    echo.remember(said)
    room = np.random.default_rng(0).normal(size=4000) * np.exp(-np.arange(4000) / 1000) / 25
    room[200] = 1
    assert echo.is_echo(np.convolve(said, room).astype(np.float32))
    again = Pipeline(voice="am_michael").speak("The room had to look disgusting.", "en")
    assert not echo.is_echo(resample(again.samples, again.rate, RATE))
