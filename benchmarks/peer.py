"""What people use instead: faster-whisper int8, batched and greedy, and then Piper.

    python benchmarks/peer.py SIZE LANGUAGE OUTPUT_FOLDER INPUT...

Its Whisper is converted from the publisher's weights on first use, which needs transformers and
torch. Nothing of Vivavoce is imported, so that the process holds only the peer's own cost.
"""

import json
import os
import sys
import wave
from pathlib import Path

from platformdirs import user_cache_path

MODELS = user_cache_path("vivavoce-peer", appauthor=False)
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def prepare(name):
    if not (MODELS / name / "model.bin").exists():
        from ctranslate2.converters import TransformersConverter

        converter = TransformersConverter(f"openai/{name}", copy_files=["tokenizer.json"])
        converter.convert(str(MODELS / name), quantization="int8", force=True)
    if not (MODELS / f"{VOICE}.json").exists():
        from huggingface_hub import hf_hub_download

        for name in (VOICE, f"{VOICE}.json"):
            hf_hub_download("rhasspy/piper-voices", name, local_dir=MODELS)


def main(size, language, folder, *inputs):
    from faster_whisper import BatchedInferencePipeline, WhisperModel, decode_audio
    from piper import PiperVoice

    prepare(name := f"whisper-{size}")
    model = WhisperModel(
        str(MODELS / name),
        "cpu",
        compute_type="int8",
        cpu_threads=int(os.environ.get("VIVAVOCE_THREADS") or os.cpu_count()),
    )
    whisper, voice = BatchedInferencePipeline(model), PiperVoice.load(MODELS / VOICE)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in map(Path, inputs):
        audio, settings = decode_audio(str(path)), {"language": language, "beam_size": 1}
        heard = list(whisper.transcribe(audio, word_timestamps=True, **settings)[0])
        english = list(whisper.transcribe(audio, task="translate", **settings)[0])
        with wave.open(str(Path(folder, f"{path.stem}.en.wav")), "wb") as file:
            file.setparams((1, 2, voice.config.sample_rate, 0, "NONE", ""))
            for segment in english:
                for chunk in voice.synthesize(segment.text):
                    file.writeframes(chunk.audio_int16_bytes)
        sides = {"source": heard, "target": english}
        sentence = {
            side: {"text": " ".join(s.text for s in parts)} for side, parts in sides.items()
        }
        Path(folder, f"{path.stem}.en.json").write_text(json.dumps({"sentences": [sentence]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
