"""Checks a converted voice against its published graph, on a probe sentence."""

import logging
import math
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from vivavoce.audio.features import log_mel
from vivavoce.audio.pitch import track
from vivavoce.backends.synthesis.controls import Melody
from vivavoce.backends.synthesis.convolution import PACKED, Arrays
from vivavoce.backends.synthesis.engine import SynthesisPlan
from vivavoce.errors import ModelError
from vivavoce.protocols import Floats

log = logging.getLogger(__name__)

TOLERANCE_DB = 2.0
_RANGE_DB = 50  # below the loudest band; quieter ones are not compared


def choose_form(
    name: str, forms: Mapping[str, Callable[[], SynthesisPlan]], published: Floats, rate: int
) -> None:
    """Build each form in turn, the fastest first, until one sounds like the published graph.

    A form writes its files over those of the one before, and returns its plan for the probe.
    """
    if not np.isfinite(published).all() or np.mean(track(published, rate) > 0) < 0.1:
        raise ModelError("its published graph makes no speech")
    for form, build in forms.items():
        try:
            distance = _distance_db(build(), published, rate)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # noqa: BLE001 (another export can fail in any way)
            fault = f"cannot be built ({error})"
        else:
            if distance <= TOLERANCE_DB:
                return
            fault = f"differs from the published graph by {distance:.1f} dB"
        log.warning("The %s form of %s %s, so it is not used.", form, name, fault)
    raise ModelError(f"its {form} form {fault}")


def add_packed(
    folder: Path,
    pack: Callable[[], Arrays],
    read: Callable[[], SynthesisPlan],
    published: Floats,
    rate: int,
) -> None:
    """Write a vocoder's layers for the kernels, and keep them only if they sound right too."""
    try:
        save_file(dict(pack()), folder / PACKED)
        distance = _distance_db(read(), published, rate)
    except (LookupError, ValueError):  # The kernels do not fit its layers.
        distance = math.inf
    if not distance <= TOLERANCE_DB:
        log.info("The kernels change this voice by %.1f dB, and are not used.", distance)
        (folder / PACKED).unlink(missing_ok=True)


def _distance_db(plan: SynthesisPlan, published: Floats, rate: int) -> float:
    flat = Melody(np.zeros(1), np.zeros(1), tonal=False, key_st=0, rise_st=0, end_s=0)
    return spectral_distance_db(plan.render(plan.frames, flat), published, rate)


def spectral_distance_db(sound: Floats, reference: Floats, rate: int) -> float:
    """The mean difference of the log-mel spectrograms; infinite if the lengths differ."""
    if len(sound) != len(reference):
        return math.inf
    ours, theirs = (log_mel(x, rate, 40) * 10 / math.log(10) for x in (sound, reference))
    heard = np.maximum(ours, theirs) > theirs.max() - _RANGE_DB
    return float(np.abs(ours - theirs)[heard].mean()) if np.isfinite(ours).all() else math.inf
