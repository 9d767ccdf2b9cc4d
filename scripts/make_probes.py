"""Makes the synthetic recordings on which every converted Whisper is checked."""

import tomllib

import numpy as np

from vivavoce.audio.encode import write_audio
from vivavoce.backends.whisper.check import PROBES
from vivavoce.document import Speaker
from vivavoce.pipeline import Pipeline
from vivavoce.text.marks import parse_line

for language, probe in tomllib.loads((PROBES / "probes.toml").read_text("utf-8")).items():
    voice = Pipeline().voice(language, Speaker(voice=probe["voice"]))
    speech = voice.speak(parse_line(probe["text"], language))
    write_audio(PROBES / f"{language}.opus", np.pad(speech.samples, speech.rate // 4), speech.rate)
