"""The papers' systems, each with its training, runtime and file format."""
