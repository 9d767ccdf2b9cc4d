"""From translated sentences to a sound track: casting, timing and mixing."""
