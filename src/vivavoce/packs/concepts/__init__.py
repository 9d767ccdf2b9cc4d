"""MASTOR's translator of one domain, by way of concepts."""

PARTS = ("translator", "reverse-translator")
"""A pack has one for each direction."""
