"""`train recognizer`, `voice` and `prosody`: the parts that are made of one HMM a word."""
