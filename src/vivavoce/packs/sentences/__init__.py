"""Tomalin et al.'s sentence boundary models, fitted to a user's text."""
