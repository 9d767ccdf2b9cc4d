"""Measures whether numbers, symbols and abbreviations are said as a person reads them.

    python benchmarks/written_forms.py DATA [--text-only]

written_forms.tsv has 50 forms each in en, fr, de and es. They were drawn at random from rows 1000
and later of NTREX, spread over their shapes, before the rules were written. A language model wrote
the accepted readings, as regular expressions, without seeing what the rules make of them.

A form is read rightly if the words that the voice is given, within their sentence, are an accepted
reading. It is heard back rightly if Whisper small also finds it in the speech, which has three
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

from vivavoce.document import Speaker
from vivavoce.pipeline import Pipeline
from vivavoce.text.marks import make_line, plain_text
from vivavoce.text.pronunciation.spelling import spell, spell_out
from vivavoce.text.words import join_words, split_words

CONTEXT = 3


def letters(text):
    return re.sub(r"[\W_]", "", text.lower())


def located(words, written):
    """The first shortest run of words that holds the form."""
    form = re.compile(rf"(?<![\w.,]){re.escape(written)}(?!\w|[.,:]\d)")
    for length in range(1, 6):
        for start in range(len(words)):
            if form.search(" ".join(join_words(words[start : start + length]).split())):
                return start, start + length
    raise LookupError(written)


def main(settings):
    with gzip.open(settings.data / "text/ntrex.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [{"en": row["text"], **row["translations"]} for row in map(json.loads, file)]
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as file:
        forms = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    pipeline, counts = Pipeline(recognizer="small", quality="fast"), Counter()
    for form in forms:
        tag, written = form["language"], form["written"]
        words = split_words(rows[int(form["row"])][tag], tag)
        start, end = located(words, written)
        said = spell(words, tag)
        reading, accepted = (
            join_words(said[start:end]),
            re.sub("[ -]", "", form["readings"].lower()),
        )
        read = heard_back = bool(re.fullmatch(accepted, letters(reading)))
        heard = ""
        if read and not settings.text_only:
            near = slice(max(0, start - CONTEXT), end + CONTEXT)
            shown = [
                replace(a, spoken=b.text) for a, b in zip(words[near], said[near], strict=True)
            ]
            speech = pipeline.voice(tag, Speaker()).speak(make_line(shown, tag))
            sound = np.pad(speech.samples, speech.rate // 4), speech.rate
            sentences = pipeline.replace(language=tag).run(sound).sentences
            heard = " ".join(plain_text(sentence.source) for sentence in sentences)
            heard_back = bool(re.search(accepted, letters(spell_out(heard, tag))))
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
    parser.add_argument("--text-only", action="store_true")
    main(parser.parse_args())
