"""Piper's voices (VITS)."""
