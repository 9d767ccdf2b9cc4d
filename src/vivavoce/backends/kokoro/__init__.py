"""Kokoro's voices: the conversion, the engine that is steered, and its vocoder."""
