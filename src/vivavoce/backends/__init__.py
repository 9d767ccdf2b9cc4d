"""Recognisers, translators and voices. Each folder has its conversion, runtime and adapter."""
