"""Marian, M2M100 and T5 models: which pairs each serves, how it is asked, and running it."""
