"""Kano's recogniser, prosody map and voice for a small vocabulary, with one HMM a word."""
