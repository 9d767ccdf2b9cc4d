"""`train lexicon`: a dictionary, recogniser and translator from spoken translations alone."""
