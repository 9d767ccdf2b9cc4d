"""Build the English to Japanese digit interpreter of Kano et al. (2012), and print its tables.

    python examples/digits/recipe.py FOLDER

It makes a synthetic corpus in FOLDER/corpus, and trains FOLDER/pack on it.
"""

import argparse
from pathlib import Path

import tables
from corpus import DIGITS, human_takes, make_corpus, spliced, synthetic_take, whole

from vivavoce.formats.corpus import read_corpus
from vivavoce.packs.words.train.prosody import train_prosody
from vivavoce.packs.words.train.recognizer import train_recognizer
from vivavoce.packs.words.train.voice import train_voice

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--to", default="ja", choices=sorted(DIGITS.keys() - {"en"}))
parser.add_argument("--strings", type=int, default=400)
parser.add_argument("--split", default="test", choices=["dev", "test"], help="the rows to score")
source = parser.add_mutually_exclusive_group()
source.add_argument("--prompts", type=Path, help="splice this corpus's human digits (es, fr)")
source.add_argument("--whole", action="store_true", help="synthesise each string whole (slow)")
arguments = parser.parse_args()

corpus, pack, to = arguments.folder / "corpus", arguments.folder / "pack", arguments.to
takes = human_takes(arguments.prompts) if arguments.prompts else synthetic_take
print("Making the corpus and training take a minute or two.")
make_corpus(corpus, to, arguments.strings, whole if arguments.whole else spliced(takes))
print(train_recognizer(corpus, pack))
print(train_voice(corpus, pack, to=to))
print(train_prosody(corpus, pack, to=to))

rows = [row for row in read_corpus(corpus) if row.split == arguments.split]
for table in (tables.rmse, tables.stress, tables.intelligibility):
    table(rows, pack, to)
print(f"\nTry it: vivavoce translate {rows[0].audio} --to {to} --pack {pack}")
