import io
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import av
import openai
import pytest
from rapidfuzz import fuzz

from vivavoce.audio.decode import load
from vivavoce.audio.encode import audio_bytes
from vivavoce.errors import CancelledError
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE
from vivavoce.server.limits import Limits
from vivavoce.server.openai import speech
from vivavoce.server.priority import CancelToken, PriorityGate

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the client, of translations


def official(client):
    return openai.OpenAI(base_url=f"{client.url}/v1", api_key="unused", max_retries=0)


@pytest.fixture(scope="module")
def audio(client):
    return official(client).audio


def test_a_transcription_has_words_and_segments_with_their_times(audio, english):
    result = audio.transcriptions.create(
        file=english,
        model="whisper-1",
        response_format="verbose_json",
        timestamp_granularities=["word", "segment"],
    )
    type(result).model_validate(result.model_dump())  # The client itself does not check.
    assert (result.language, result.text) == ("english", "The room had to look disgusting.")
    assert [word.word for word in result.words] == result.text.rstrip(".").split()
    assert result.words[0].start == result.segments[0].start == pytest.approx(0.3, abs=0.15)


@pytest.mark.parametrize(
    ("kind", "begins"), [("text", "The room"), ("srt", "1\n00:00:00,"), ("vtt", "WEBVTT")]
)
def test_a_transcription_comes_as_text_or_subtitles(audio, english, kind, begins):
    text = audio.transcriptions.create(file=english, model="x", language="en", response_format=kind)
    assert text.startswith(begins)
    assert "disgusting" in text


def test_a_transcription_can_name_speakers_and_mark_stress(audio, french):
    result = audio.transcriptions.create(
        file=french, model="x", response_format="diarized_json", extra_body={"stress": True}
    )
    assert [segment.speaker for segment in result.segments] == ["A"]
    assert "*vélo" in result.text


def test_a_translation_is_english(audio, french):
    assert "bikes" in audio.translations.create(file=french, model="whisper-1").text


def test_a_translation_may_name_another_language(audio, synthetic):
    result = audio.translations.create(
        file=synthetic("The house is small.", "en"),
        model="whisper-1",
        response_format="verbose_json",
        extra_body={"to": "de"},
    )
    assert result.language == "german"
    assert "Haus" in result.text


@pytest.mark.parametrize("kind", ["mp3", "opus", "aac", "flac", "wav"])
def test_speech_comes_in_each_format(audio, kind):
    said = audio.speech.create(model="tts-1", voice="nova", input="Hello.", response_format=kind)
    with av.open(io.BytesIO(said.content)) as container:
        assert 0.3 < sum(f.samples / f.sample_rate for f in container.decode(audio=0)) < 1.5


def test_speech_is_understood_and_keeps_its_speed(audio):
    request = {"model": "tts-1", "voice": "onyx", "input": "I *never* said that she took it."}
    said = audio.speech.create(**request).content
    heard = audio.transcriptions.create(file=("a.mp3", said), model="x", language="en").text
    assert "never said that she took it" in heard
    slow, fast = (
        len(audio.speech.create(**request, speed=speed, response_format="pcm").content)
        for speed in (0.75, 1.5)
    )
    assert slow / fast == pytest.approx(2, rel=0.2)


def test_speech_of_several_sentences_keeps_their_order_and_a_stress_that_spans_two(audio):
    text = "Come here. Sit *down. Now* ... listen to the doctor."
    said = audio.speech.create(model="tts-1", voice="nova", input=text).content
    heard = audio.transcriptions.create(file=("a.mp3", said), model="x", language="en").text
    assert re.findall("here|down|listen", heard.lower()) == ["here", "down", "listen"]


def test_speech_that_nobody_waits_for_is_dropped():
    cancel = CancelToken(PriorityGate())
    speeches = speech.said(Pipeline(), "Go on. " * 500, "en", 1, cancel)
    next(speeches)
    cancel.set()
    with pytest.raises(CancelledError):
        list(islice(speeches, 20))


@pytest.mark.parametrize(
    ("changes", "param"),
    [
        ({"voice": "voices/mine.onnx"}, "voice"),
        ({"voice": "en_US-lessac-medium"}, "voice"),
        ({"input": "a" * 4097}, "input"),
        ({"speed": 9}, "speed"),
        ({"input": "an *open mark"}, None),
        ({"input": " "}, None),
        ({"input": "... !"}, None),
    ],
)
def test_errors_are_worded_as_openais(audio, changes, param):
    with pytest.raises(openai.BadRequestError) as caught:
        audio.speech.create(**{"model": "tts-1", "voice": "alloy", "input": "Hello."} | changes)
    assert (caught.value.type, caught.value.param) == ("invalid_request_error", param)


def test_a_file_that_is_not_sound_is_named_as_its_sender_knows_it(audio):
    with pytest.raises(openai.BadRequestError) as caught:
        audio.transcriptions.create(file=("notes.wav", b"not sound"), model="whisper-1")
    assert caught.value.body["message"].startswith("notes.wav is not an audio")


def test_a_recording_over_the_limit_is_refused(serving, tmp_path, english):
    with serving(tmp_path, limits=Limits(request_s=1)) as client:
        answer = client.post("/v1/audio/transcriptions", files={"file": english.read_bytes()})
    assert (answer.status_code, answer.json()["error"]["code"]) == (413, "too_long")


def test_twenty_uploads_at_once_finish_or_are_told_to_wait(serving, tmp_path, english):
    def upload(_):
        files = {"file": english.read_bytes()}
        return client.post("/v1/audio/transcriptions", files=files, data={"language": "en"})

    with serving(tmp_path, limits=Limits(queue=2)) as client, ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(upload, range(20)))
    assert {answer.status_code for answer in answers} == {200, 429}
    assert all("disgusting" in a.text or a.headers["retry-after"] for a in answers)


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_subtitles_show_stress_only_when_it_is_asked_for(audio, french, kind):
    request = {"file": french, "model": "x", "language": "fr", "response_format": kind}
    assert "<" not in audio.transcriptions.create(**request)
    assert "<i>vélo" in audio.transcriptions.create(**request, extra_body={"stress": True})


def test_a_transcription_is_streamed_sentence_by_sentence(audio, english, synthetic):
    sound = audio_bytes([load(english), load(synthetic("The house is small.", "en"))], RATE)
    request = {"model": "x", "language": "en", "stream": True}
    *parts, done = audio.transcriptions.create(
        file=("a.wav", sound), response_format="diarized_json", **request
    )
    assert [part.type[16:] for part in parts] == ["delta", "segment"] * 2
    assert done.text == "".join(part.delta for part in parts[::2])
    assert "disgusting. The house" in done.text
    with pytest.raises(openai.BadRequestError):
        audio.transcriptions.create(file=("a.wav", b"not sound"), **request)


@pytest.mark.parametrize("prompt", ["Katelyn, Jon", "We met Katelyn and Jon at the station."])
def test_a_prompt_spells_names(audio, prompt):
    said = audio.speech.create(model="x", voice="nova", input="Please ask Caitlin to call me.")
    request = {"file": ("a.mp3", said.content), "model": "x", "language": "en"}
    assert audio.transcriptions.create(**request, prompt=prompt).text == (
        "Please ask Katelyn to call me."
    )


def test_french_text_is_read_as_french(audio):
    request = {"model": "x", "voice": "nova", "response_format": "wav"}
    text = "Nous avons une grande maison à la campagne."
    said = audio.speech.create(**request, input=text.replace(" une", "\x02 une")).content
    heard = audio.transcriptions.create(
        file=("a.wav", said), model="x", response_format="verbose_json"
    )
    assert heard.language == "french" and fuzz.ratio(heard.text, text) > 85


@pytest.mark.parametrize(
    ("text", "voice", "language"),
    [
        ("Hello.", None, "en"),
        ("1, 2, 3.", "nova", "en"),
        ("Bonjour.", "nova", "fr"),
        ("你好", None, "zh"),
        ("Der Zug *kommt* gleich.", None, "de"),
        ("Bonjour tout le monde.", "en_US-john-medium", "en"),
    ],
)
def test_a_texts_language_is_one_that_its_voice_speaks(text, voice, language):
    assert speech.written_language(Pipeline(), text, voice) == language
