"""Build the English to Japanese digit interpreter of Kano et al. (2012), and print its tables.

    python examples/digits/recipe.py FOLDER

It makes a synthetic corpus in FOLDER/corpus, trains FOLDER/pack on it, and writes a listening test.
"""

import argparse
from pathlib import Path

import listening_test
import tables
from corpus import DIGITS, VOICES, human_takes, make_corpus, spliced, synthetic_take, whole

from vivavoce.formats.corpus import read_corpus
from vivavoce.packs.words.train.prosody import train_prosody
from vivavoce.packs.words.train.recognizer import train_recognizer
from vivavoce.packs.words.train.voice import train_voice

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--to", default="ja", choices=sorted(DIGITS.keys() - {"en"}))
parser.add_argument("--strings", type=int, default=256)
parser.add_argument("--split", default="test", choices=["dev", "test"], help="the rows to score")
source = parser.add_mutually_exclusive_group()
source.add_argument("--prompts", type=Path, help="splice this corpus's human digits (es, fr)")
source.add_argument("--spliced", action="store_true", help="splice strings from synthetic digits")
arguments = parser.parse_args()
if arguments.prompts and arguments.to not in ("es", "fr"):
    parser.error("--prompts needs --to es or --to fr")
if arguments.strings < 32:
    parser.error("--strings must be at least 32, so that every digit has enough examples")

corpus, pack, to = arguments.folder / "corpus", arguments.folder / "pack", arguments.to
if arguments.prompts:
    kind, read = "prompts", spliced(human_takes(arguments.prompts))
elif arguments.spliced:
    kind, read = "spliced", spliced(synthetic_take)
else:
    kind, read = "whole", whole
print("Making the corpus and training take about five minutes for 256 strings.")
make_corpus(corpus, to, arguments.strings, read, kind)
print(train_recognizer(corpus, pack))
print(train_voice(corpus, pack, to=to))
print(train_prosody(corpus, pack, to=to))

rows = [row for row in read_corpus(corpus) if row.split == arguments.split]
for table in (tables.rmse, tables.stress, tables.intelligibility):
    table(rows, pack, to)
if to in VOICES:
    tables.stress(rows, pack, to, VOICES[to])
listening_test.write(arguments.folder / "listening-test.html", rows, pack, to)
print(f"\nTake the listening test: open {arguments.folder / 'listening-test.html'}")
print(f"Try it: vivavoce translate {rows[0].audio} --to {to} --pack {pack}")
