"""Subtitles: sentences from cues, and cues from sentences."""

from vivavoce.formats.subtitles.cues import make_cues
from vivavoce.formats.subtitles.reading import SUFFIXES, read_subtitles
from vivavoce.formats.subtitles.subrip import to_srt, to_vtt
from vivavoce.formats.subtitles.writing import SubtitleTrack

__all__ = ["SUFFIXES", "SubtitleTrack", "make_cues", "read_subtitles", "to_srt", "to_vtt"]
