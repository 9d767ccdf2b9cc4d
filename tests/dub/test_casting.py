from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from typer import Typer
from typer.testing import CliRunner

from vivavoce.audio.decode import load, resample
from vivavoce.audio.noise import mix
from vivavoce.audio.pitch import track
from vivavoce.backends.piper.engine import Piper
from vivavoce.cli.speak import speak
from vivavoce.document import Speaker
from vivavoce.dub.casting import Person, VoiceChoice, ranked
from vivavoce.dub.voices import Voices
from vivavoce.errors import InputError, ModelError, OptionError, OutputError, UnsupportedError
from vivavoce.listen.voiceprints import voiceprint
from vivavoce.models.catalogue import catalogue
from vivavoce.models.graph_editing import Subgraph
from vivavoce.models.store import Store
from vivavoce.pipeline.casting import described
from vivavoce.text.languages import languages
from vivavoce.text.marks import parse_line


@pytest.fixture
def empty(tmp_path):
    return Voices(Store(tmp_path / "models", offline=True))


def test_speakers_get_fitting_and_different_voices():
    voices = Voices(Store())
    low = voices.cast("en", Speaker(118))
    assert low.name == "en_US-john-medium"
    assert voices.cast("en", Speaker(215), [low.name]).name == "en_US-ljspeech-medium"
    assert voices.cast("en", Speaker(118), [low.name]).name == "en_US-norman-medium"
    assert voices.cast("en", Speaker(168)) is voices.cast("en", Speaker(227))
    assert voices.cast("en", Speaker(140)) is low
    assert voices.cast("en", Speaker(215, voice="john")) is low


def test_nearly_every_language_has_a_voice_and_the_rest_are_refused_at_once(empty):
    mute = []
    for code in languages().keys() - {"ja"} | {"mdw", "eo"}:
        try:
            empty.check(code)
        except UnsupportedError:
            mute.append(code)
    assert sorted(mute) == ["bo", "km", "lo", "mdw"]


@pytest.mark.parametrize("quality", ["fast", "balanced", "best"])
@pytest.mark.parametrize(("pitch_hz", "gender"), [(90, "m"), (150, "m"), (170, "f"), (300, "f")])
def test_however_many_speak_nobody_gets_the_other_gender_or_a_needless_accent(
    tmp_path, quality, pitch_hz, gender
):
    for tag in "en", "fr", "de", "cs", "it", "zh":
        choices, taken = Voices(Store(tmp_path), quality)._candidates(tag), []
        for _ in range(8):
            best = ranked(choices, Person(pitch_hz), taken)[0]
            assert best.gender in (gender, None) and not best.accented
            taken.append(best.name)


@pytest.mark.parametrize(("reader", "gender"), [("3080", "f"), ("2033", "m")])
def test_music_does_not_give_a_person_its_pitch_or_another_gender(data, reader, gender):
    takes = sorted((data / "librispeech/audio").glob(f"{reader}-*"))[::5]
    speech = np.concatenate([load(path) for path in takes])[:192_000]
    clean = described([speech])
    heard = described([mix(speech, load(data / "music/home.opus"), 8, np.random.default_rng(0))])
    assert heard.pitch_hz == pytest.approx(clean.pitch_hz, rel=0.25)  # All frames give 104 for 181.
    assert clean.gender == heard.gender == gender
    assert clean._replace(pitch_hz=125 if gender == "f" else 235).gender == gender


def test_silence_describes_nobody():
    assert described([np.zeros(8000, "f4"), np.zeros(0, "f4")]) is None
    assert described([np.zeros(0, "f4")]) is None


def test_a_man_gets_a_french_voice_in_french_and_a_third_man_a_blend(caplog):
    voices, taken = Voices(Store()), []
    for _ in range(3):
        taken.append((voice := voices.cast("fr", Speaker(110), taken)).name)
    assert taken == ["fm_clair", "fm_grave", "fm_clair+fm_grave"] and not caplog.text
    speech = voice.speak(parse_line("Bonjour à tous.", "fr"))
    hz = track(speech.samples, speech.rate)
    assert 85 < np.median(hz[hz > 0]) < 135


def test_of_two_voices_that_fit_the_one_with_the_nearer_voiceprint_is_taken():
    voices, line = Voices(Store()), parse_line("We walked along the river until it got dark.", "en")
    for name in "en_US-john-medium", "en_US-norman-medium":
        speech = voices.cast("en", Speaker(voice=name)).speak(line)
        heard = voiceprint(resample(speech.samples, speech.rate, 16_000))
        assert voices.cast("en", Speaker(113), (), heard).name == name


def test_the_speakers_of_one_voice_are_heard_and_cast(monkeypatch):
    """A mock: the tests fetch no voice with many speakers, so John plays them all."""

    def with_speaker(piper, number):
        other = copy(piper)
        other.pitch_hz = [210, 160, 120, 110][number]
        return other

    john = replace(catalogue("voice")[1], details={"speakers": 4})
    monkeypatch.setattr("vivavoce.dub.voices.catalogue", lambda _: [john, catalogue("voice")[6]])
    monkeypatch.setattr(Piper, "with_speaker", with_speaker)
    voices = Voices(Store())
    assert voices.cast("en", Speaker(190)).name == "en_US-john-medium#0"
    assert voices.cast("en", Speaker(120), ["en_US-john-medium#2"]).name == "en_US-john-medium#3"


def test_espeak_stands_in_with_one_notice(empty, caplog):
    assert empty.cast("cs", Speaker(200)).name == empty.cast("cs", Speaker(200)).name == "espeak+f2"
    assert caplog.text.count("robotic") == 1 and "Czech has no better woman's voice" in caplog.text


def test_offline_a_voice_that_is_not_cached_is_an_error(empty):
    with pytest.raises(ModelError, match="ff_siwis"):
        empty.cast("fr", Speaker(200))


def test_a_named_voice_is_never_swapped(empty):
    with pytest.raises(ModelError, match="john"):
        empty.cast("en", Speaker(voice="john"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nobody", "no voice 'nobody'"),
        ("john", "speaks English, not French"),
        ("a.onnx", "exist"),
        ("ff_siwis#1", "one speaker"),
    ],
)
def test_a_wrong_name_is_refused_before_any_download(empty, name, message):
    with pytest.raises(OptionError, match=message):
        empty.check("fr", name)


@pytest.mark.parametrize("name", ["mine.onnx", "mine.bin"])
def test_a_file_that_is_no_voice_is_named(empty, tmp_path, name):
    for file in name, f"{name}.json":
        (tmp_path / file).write_text("not a voice")
    with pytest.raises(ModelError, match="mine"):
        empty.cast("en", Speaker(voice=str(tmp_path / name)))


def test_surgery_keeps_what_convolutions_compute():
    random = np.random.default_rng(0)
    shapes = {"up": (16, 8, 8), "up_bias": (8,), "w": (8, 8, 3), "bias": (8,)}
    nodes = [
        helper.make_node("ConvTranspose", ["x", "up", "up_bias"], ["h"], strides=[4], pads=[2, 2]),
        helper.make_node("Conv", ["h", "w", "bias"], ["y"], dilations=[2], pads=[2, 2]),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    weights = [
        numpy_helper.from_array(random.standard_normal(s, "f"), n) for n, s in shapes.items()
    ]
    graph = helper.make_graph(nodes, "stage", [x], [y], weights)
    part = Subgraph(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)], ir_version=8)
    )
    signal = random.standard_normal((1, 16, 50), "f")
    (exact,), feeds = part.run({"x": signal}), {"x": signal[:, :, None]}
    part.to_images()
    assert np.allclose(part.run(feeds)[0][:, :, 0], exact, atol=1e-3)
    part.to_int8(feeds)
    assert np.std(part.run(feeds)[0][:, :, 0] - exact) < 0.1 * np.std(exact)


def test_the_speak_command_writes_a_file_and_replaces_none_unasked(tmp_path):
    app, path = Typer(), tmp_path / "never.wav"
    app.command()(speak)

    def run(text, *more):
        return CliRunner().invoke(app, [text, "--language", "English", "-o", str(path), *more])

    assert run("I *never* said that").exit_code == 0
    stressed = load(path)
    assert isinstance(run("Something else").exception, OutputError)
    assert isinstance(run("I *never said that", "--force").exception, InputError)
    assert np.array_equal(load(path), stressed)
    assert run("I never said that", "--force").exit_code == 0
    assert 8000 < len(load(path)) < len(stressed)


def test_two_women_do_not_share_a_voice_while_another_is_free():
    voices = [VoiceChoice("high", "f", 200), VoiceChoice("low", "f", 158)]
    assert ranked(voices, Person(246), [])[0].name == "high"
    assert ranked(voices, Person(246), ["high"])[0].name == "low"
