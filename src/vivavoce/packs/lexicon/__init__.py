"""Listening to a language without writing: phones, then the words of a discovered dictionary."""

WHISPER = "whisper-small"
"""The model whose encoder the phone head was trained on."""
