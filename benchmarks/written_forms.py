"""Measures whether numbers, symbols and abbreviations are said as a person reads them.

    python benchmarks/written_forms.py DATA [--draw 1] [--text-only]

written_forms.tsv has two draws of 50 forms each in en, fr, de and es, taken at random from rows
1000 and later of NTREX and spread over their shapes. The second was made from what the first left,
so it has fewer rare shapes. Faults were mended after each was scored. A language model wrote the
accepted readings, as regular expressions, without seeing what the rules make of them.

A form is read rightly if the words that the voice is given, within their sentence, are an accepted
reading. It is heard back rightly if Whisper medium also finds it in the speech, which has three
words of context on each side. Both are needed, since Whisper writes a wrong reading in digits too.
"""

import argparse
import csv
import gzip
import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from vivavoce.audio.decode import resample
from vivavoce.document import Speaker
from vivavoce.parallel import ordered_map
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE, Clip
from vivavoce.text.marks import make_line, plain_text
from vivavoce.text.pronunciation.spelling import spell, spell_out
from vivavoce.text.words import join_words, split_words

CONTEXT = 3


def letters(text):
    return re.sub(r"[\W_]", "", text.lower())


def pattern(written):
    return re.compile(rf"(?<![\w.,]){re.escape(written)}(?!\w|[.,:]\d)")


def located(words, written):
    """The first shortest run of words that holds the form."""
    form = pattern(written)
    for length in range(1, 6):
        for start in range(len(words)):
            if form.search(" ".join(join_words(words[start : start + length]).split())):
                return start, start + length
    raise LookupError(written)


def main(settings):
    with gzip.open(settings.data / "text/ntrex.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [{"en": row["text"], **row["translations"]} for row in map(json.loads, file)]
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as file:
        table = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        forms = [form for form in table if form["draw"] == settings.draw]
    pipeline, counts = Pipeline(recognizer="medium", quality="fast"), Counter()

    def tried(form):
        tag, written = form["language"], form["written"]
        words = split_words(rows[int(form["row"])][tag], tag)
        start, end = located(words, written)
        said = spell(words, tag)
        reading, accepted = (
            join_words(said[start:end]),
            re.sub("[ '-]", "", form["readings"].lower()),
        )
        read = heard_back = bool(re.fullmatch(accepted, letters(reading)))
        heard = ""
        if read and not settings.text_only:
            near = slice(max(0, start - CONTEXT), end + CONTEXT)
            shown = [
                replace(a, spoken=b.text) for a, b in zip(words[near], said[near], strict=True)
            ]
            speech = pipeline.voice(tag, Speaker()).speak(make_line(shown, tag))
            sound = np.pad(resample(speech.samples, speech.rate, RATE), RATE // 4)
            windows = pipeline.replace(language=tag).recognize(Clip(sound)).windows
            heard = " ".join(plain_text(window.sentence.source) for window in windows)
            as_written = pattern(written).search(heard)
            heard_back = bool(as_written or re.search(accepted, letters(spell_out(heard, tag))))
        return tag, written, reading, heard, read, heard_back

    for tag, written, reading, heard, read, heard_back in ordered_map(tried, forms, 8):
        counts.update({(tag, "forms"): 1, (tag, "read"): read, (tag, "heard"): heard_back})
        if not heard_back:
            print(f"    {tag} {written} -> {reading}" + f" -> {heard}" * read, flush=True)
    tags = list(dict.fromkeys(form["language"] for form in forms))
    for group in [*([tag] for tag in tags), tags]:
        total, read, heard = (sum(counts[t, k] for t in group) for k in ("forms", "read", "heard"))
        result = f"{'+'.join(group)}: of {total}, {read} read rightly"
        print(result if settings.text_only else f"{result}, {heard} also heard back")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draw", choices="12", default="2")
    parser.add_argument("--text-only", action="store_true")
    main(parser.parse_args())
