"""A program that says its input with espeak-ng: `program.py LIBRARY DATA VOICE`.

It writes one line of JSON, with each phoneme and its first sample, and then 16-bit samples.
"""

import ctypes
import json
import os
import sys
from typing import Any

_SYNCHRONOUS, _IPA_EVENTS, _UTF8, _PHONEME, _RATE = 2, 3, 1, 7, 1
_WORDS_A_MINUTE = 160


class _EspeakEvent(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_int),
        ("unused", ctypes.c_int * 3),
        ("milliseconds", ctypes.c_int),
        ("sample", ctypes.c_int),
        ("user_data", ctypes.c_void_p),
        ("phoneme", ctypes.c_char * 8),
    )


def main() -> None:
    sound, phonemes = bytearray(), []

    def receive(samples: int | None, count: int, events: Any) -> int:
        sound.extend(ctypes.string_at(samples, 2 * count) if samples else b"")
        for event in events:
            if not event.kind:
                break
            if event.kind == _PHONEME:
                symbols = event.phoneme.decode(errors="ignore")
                phonemes.append(("" if symbols.startswith("(") else symbols, event.sample))
        return 0

    number = ctypes.c_int
    callback = ctypes.CFUNCTYPE(number, ctypes.c_void_p, number, ctypes.POINTER(_EspeakEvent))(
        receive
    )
    path, data, voice = sys.argv[1:]
    library = ctypes.CDLL(path)
    os.chdir(data)  # The library takes only short paths.
    library.espeak_Initialize(_SYNCHRONOUS, 0, b".", _IPA_EVENTS)
    library.espeak_SetSynthCallback(callback)
    if library.espeak_SetVoiceByName(voice.encode()):
        sys.exit(f"it has no voice {voice}")
    library.espeak_SetParameter(_RATE, _WORDS_A_MINUTE, 0)
    library.espeak_ng_SetRandSeed(ctypes.c_long(1))
    text = sys.stdin.buffer.read() + b"\0"
    library.espeak_Synth(text, ctypes.c_size_t(len(text)), 0, 1, 0, _UTF8, None, None)
    sys.stdout.buffer.write(json.dumps(phonemes).encode() + b"\n" + sound)


if __name__ == "__main__":
    main()
