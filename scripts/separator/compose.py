"""Random General MIDI music, played by FluidSynth, so that training hears many instruments."""

import subprocess
import tempfile
from pathlib import Path

import mido
import numpy as np

from vivavoce.protocols import RATE

SOUND_FONT = "/usr/share/sounds/sf2/FluidR3_GM.sf2"
_SCALES = [(0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10)]
_PIECE_S, _DRUMS, _TICKS_PER_S = 6, 9, 960
_KIT = [35, 36, 36, 38, 38, 40, 42, 42, 42, 46, 49, 51, *range(37, 82)]


def compose(seconds, rng):
    """Mono samples of short pieces, one after another."""
    events = [e for start in range(0, seconds, _PIECE_S) for e in _piece(start, rng)]
    track, now = mido.MidiTrack(), 0
    for time, message in sorted(events, key=lambda event: event[0]):
        tick = round(time * _TICKS_PER_S)
        track.append(message.copy(skip_checks=True, time=tick - now))
        now = tick
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "score.mid"), Path(folder, "sound.raw")
        mido.MidiFile(tracks=[track]).save(score)
        form = ["-r", str(RATE), "-T", "raw", "-O", "float", "-o", "synth.polyphony=48"]
        subprocess.run(["fluidsynth", "-niq", *form, "-F", sound, SOUND_FONT, score], check=True)
        return np.fromfile(sound, np.float32)[::2].copy()


def _piece(start, rng):
    beat, key, scale = rng.uniform(0.3, 0.9), rng.integers(12), _SCALES[rng.integers(3)]
    roots = rng.integers(0, 7, 32)

    def note(channel, pitch, time, length):
        where = {"channel": channel, "note": int(np.clip(pitch, 24, 100))}
        yield start + time, mido.Message("note_on", velocity=int(rng.integers(55, 120)), **where)
        yield start + min(time + length, _PIECE_S - 0.01), mido.Message("note_off", **where)

    for channel in range(rng.integers(1, 5)):
        program = int(rng.integers(8) if rng.random() < 0.12 else rng.integers(128))
        yield start, mido.Message("program_change", channel=channel, program=program)
        for control, most in ((91, 127), (1, 60)):  # reverberation and vibrato
            value = int(most * rng.random() ** 2)
            yield (
                start,
                mido.Message("control_change", channel=channel, control=control, value=value),
            )
        octave, voices = rng.choice([3, 4, 4, 5, 5, 6]), rng.choice([1, 1, 2, 3])
        pace, held, time = rng.choice([0.25, 0.5, 0.5, 1, 2]), rng.uniform(0.5, 1.3), 0.0
        while time < _PIECE_S - 0.1:
            length = beat * pace * rng.choice([1, 1, 2])
            degree = roots[int(time / beat / 4)] + rng.integers(-2, 5)
            for voice in range(voices * (rng.random() < 0.9)):
                above, step = divmod(degree + 2 * voice, len(scale))
                pitch = 12 * (octave + above) + key + scale[step] - 6
                yield from note(channel, pitch, time, length * held)
            time += length
    for drum in rng.choice(_KIT, rng.choice([0, 0, 3, 5])):
        pattern = rng.random(8) < rng.uniform(0.15, 0.7)
        for count, time in enumerate(np.arange(0, _PIECE_S - 0.1, beat / 2)):
            if pattern[count % 8]:
                yield from note(_DRUMS, drum, time, 0.1)
