"""Collecting recordings against prompts, into corpora that `train` reads as they are."""
