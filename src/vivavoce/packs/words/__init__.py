"""Listening for a small vocabulary, with one HMM a word."""
