"""Finding words, and what they mean, in strings of phones."""
