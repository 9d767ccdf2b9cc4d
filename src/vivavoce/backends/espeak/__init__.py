"""espeak-ng's voices: the engine, and the program in which the library speaks."""
