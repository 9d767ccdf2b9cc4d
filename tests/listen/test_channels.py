import numpy as np
import pytest
from recordings import write_wav

from vivavoce import Pipeline
from vivavoce.audio.blocks import joined
from vivavoce.audio.decode import load
from vivavoce.listen.channels import speech_channels
from vivavoce.protocols import RATE


@pytest.fixture(scope="module")
def sounds(data):
    """A woman, a man who begins before she ends, and music; all as long and as loud."""
    names = "prompts/audio/en_vm-nobodyavail.opus", "emphasis/audio/en_male_A02.flac"
    woman, man, music = (load(data / name, end=8) for name in (*names, "music/fate.opus"))
    woman, man, music = (0.05 * samples / samples.std() for samples in (woman, man, music))
    man = np.pad(man, (RATE, 0))
    return [np.pad(samples, (0, 8 * RATE))[: 7 * RATE] for samples in (woman, man, music)]


def heard(*channels):
    return [joined(read()) for read in speech_channels((np.column_stack(channels), RATE), 0, None)]


def test_a_surround_mix_is_heard_as_its_centre_alone(sounds, tmp_path):
    woman, _, music = sounds
    path = write_wav(tmp_path / "film.wav", np.column_stack([music, music, woman, *[music] * 3]))
    (read,) = speech_channels(path, 0, None)
    assert joined(read()) == pytest.approx(woman, abs=1e-4)


def test_speech_beside_an_empty_centre_is_not_lost(sounds):
    woman, silence = sounds[0], 0 * sounds[0]
    (samples,) = heard(woman, woman, *[silence] * 4)
    assert np.corrcoef(samples, woman)[0, 1] > 0.99


def test_voices_that_are_only_panned_or_beside_music_are_mixed(sounds):
    woman, man, music = sounds
    assert len(heard(woman + 0.6 * man, 0.6 * woman + man)) == 1
    assert len(heard(woman, woman)) == len(heard(woman, 0 * woman)) == 1
    assert len(heard(woman + man + music, woman + man - music)) == 1


def test_what_leaks_from_the_other_microphone_is_silenced(sounds):
    woman, man, _ = sounds
    man = np.roll(man, int(1.5 * RATE))
    left, right = heard(woman + 0.1 * np.roll(man, 50), man + 0.1 * np.roll(woman, 50))
    assert np.corrcoef(left, woman)[0, 1] > 0.99 < np.corrcoef(right, man)[0, 1]
    assert np.square(right[: 2 * RATE]).sum() < 0.1 * np.square(0.1 * woman[: 2 * RATE]).sum()


def test_two_people_who_overlap_on_their_own_channels_are_both_heard(sounds):
    pipeline = Pipeline(recognizer="base", language="en")
    first, second = pipeline.run((np.column_stack(sounds[:2]), RATE)).sentences
    assert "available" in first.source.text and "disgusting" in second.source.text
    assert (first.speaker, second.speaker) == ("A", "B")
    assert second.source.start < first.source.end
