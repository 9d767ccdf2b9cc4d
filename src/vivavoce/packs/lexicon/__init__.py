"""Stahlberg's word discovery, recogniser and translator for a language without writing."""

WHISPER = "whisper-small"
"""The model whose encoder the phone head was trained on."""
