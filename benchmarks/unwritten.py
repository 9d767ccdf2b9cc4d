"""The figures of docs/figures.md#languages-without-writing.

    python benchmarks/unwritten.py CORPORA PART

Training sees only `audio` or `phones`, and `translations`.
"""

import argparse
import resource
import shutil
import tempfile
import time
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from vivavoce.audio.decode import load
from vivavoce.evaluate.metrics.lexicon import TIMED, lexicon_tallies
from vivavoce.evaluate.metrics.scores import summarize
from vivavoce.formats.corpus import Interval, Row, read_corpus, write_corpus
from vivavoce.formats.pack import Pack
from vivavoce.formats.phrasebook import read_phrasebook
from vivavoce.listen.sentences.pauses import PauseFinder
from vivavoce.listen.windows import speech_windows
from vivavoce.models.store import Store
from vivavoce.packs.corpus import Corpus
from vivavoce.packs.lexicon.phone_set import fold, spell, spellings
from vivavoce.packs.lexicon.phones import phone_scores
from vivavoce.packs.lexicon.recognizer import LexiconRecognizer, weights
from vivavoce.packs.lexicon.search import Search
from vivavoce.packs.lexicon.storage import DISCOVERED, LEXICON, Lexicon, read_entries, save_lexicon
from vivavoce.packs.lexicon.train.discovery import dictionary, segment_takes
from vivavoce.packs.lexicon.train.suggestions import entries_to_correct
from vivavoce.packs.lexicon.train.takes import LexiconTake, load_takes
from vivavoce.packs.lexicon.train.train import train_lexicon
from vivavoce.packs.lexicon.translator import LexiconTranslator
from vivavoce.pipeline import Pipeline
from vivavoce.progress import silent
from vivavoce.text.marks import make_line, parse_line, plain_text, strip_marks

WAV2VEC2 = "facebook/wav2vec2-base-960h"
LAG_S = 0.06
"""Mboshi's forced times are late: the noise of /s/ peaks this long before its labelled middle."""
IPA = {
    "mdw": {"bh": "b", "ω": "ɔ", "y": "j"},
    "hu": {"sz": "S", "zs": "ʒ", "cs": "tʃ", "s": "ʃ", "S": "s", "gy": "dj", "ty": "tj", "ny": "ɲ"}
    | {"ly": "j", "c": "ts", "ö": "ø", "ő": "ø", "ü": "y", "ű": "y"},
}


def letters(text):
    """Mboshi's spelling without spaces and tones stands for its true phones."""
    return tuple(c for c in unicodedata.normalize("NFD", text) if c.isalpha())


def true_phones(row):
    text = row.text.lower()
    for written, said in IPA[row.language].items():
        text = text.replace(written, said)
    return fold(text)


def show(title, rows, outputs, names):
    scores = summarize(lexicon_tallies(rows, outputs))
    print(title, *(f"{name} {scores[name].value:.3f}" for name in names), sep="  ", flush=True)


def trained(rows, pack, **options):
    corpus = pack.with_suffix(".jsonl")
    write_corpus(
        corpus,
        [Row(id=r.id, audio=r.audio, phones=r.phones, translations=r.translations) for r in rows],
    )
    if not pack.exists():
        start = time.process_time()
        summary = train_lexicon(corpus, pack, **options)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{summary}: {time.process_time() - start:.0f} CPU s, {peak_mb:.0f} MB", flush=True)
    return read_corpus(pack / DISCOVERED)


def tested(rows, pack, to, books):
    """Each row's transcript, and the place of its translation when ranked within its book."""
    part = Pack.open(pack).part("lexicon")
    recognizer = LexiconRecognizer(part, Store())
    outputs, places, answers, whole = [], [], [], []
    for number, book in enumerate(books):
        path = pack.with_name(f"book{number}.txt")
        path.write_text("\n".join(book.values()), encoding="utf-8")
        translator = LexiconTranslator(part, recognizer.sounds, read_phrasebook(path))
        for row in (row for row in rows[len(outputs) :] if row.id in book):
            windows = recognizer.recognize(speech_windows([load(row.audio)]), None)
            # Of a recording that is heard as several sentences, the longest is translated.
            pieces = list(PauseFinder().regroup(windows))
            utterance = max(pieces, key=lambda piece: piece.clip.duration)
            whole.append(len(pieces) == 1)
            line = make_line((w for piece in pieces for w in piece.sentence.source.words), "mis")
            times = tuple(Interval(word.start, word.end, word.text) for word in line.words)
            outputs.append(Row(id=row.id, text=plain_text(line), word_times=times))
            ranked = translator.rank(utterance, to)
            right = letters(book[row.id].lower())
            places.append([letters(text.lower()) for text, _ in ranked].index(right))
            answers.append(sum(chance for _, chance in ranked) > 0.5)
    places, answers = np.array(places), np.array(answers)
    hits = {"first": places == 0, "first five": places < 5, "declined": ~answers}
    hits |= {"answered rightly": answers & (places == 0), "in one piece": np.array(whole)}
    print(
        f"{len(rows)} rows", *(f"{name} {hit.mean():.1%}" for name, hit in hits.items()), sep="  "
    )
    return outputs


def phones(corpora, folder):
    rows = read_corpus(corpora / "mboshi" / "all_text.jsonl")
    rows = [replace(row, phones=letters(row.text)) for row in rows]
    names = "boundary_f", "token_f", "type_f"
    show("prompted", rows, trained(rows, folder / "prompted"), names)
    show("monolingual", rows, trained(rows, folder / "monolingual", prompted=False), names)


def speech(corpora, folder):
    rows = read_corpus(corpora / "mboshi")
    train, test = ([row for row in rows if row.split == split] for split in ("train", "test"))
    found = trained(train, folder / "mboshi")
    # Books of 200 test translations, the last one filled up with others.
    texts = [(row.id, row.translations["fr"]) for row in test] * 2
    books = [dict(texts[first : first + 200]) for first in range(0, len(test), 200)]
    heard = tested(test, folder / "mboshi", "fr", books)
    for title, rows, outputs in (("train", train, found), ("test", test, heard)):
        show(title, rows, outputs, ["toneless_cer", "boundary_f", "token_f", TIMED.name])
        early = [[s._replace(start=s.start - LAG_S) for s in row.word_times] for row in rows]
        rows = [replace(row, word_times=times) for row, times in zip(rows, early, strict=True)]
        show(f"{title}, lag removed", rows, outputs, [TIMED.name])
        show(f"{title}, even cuts", rows, list(map(evenly, outputs)), [TIMED.name])


def corrected(entry, found, rows):
    """A simulated linguist hears the entry's three examples, and writes what they say."""
    heard = []
    for name in (example.partition("@")[0] for example in entry.examples.split(", ")):
        words, true = found[name].text.split(), "".join(letters(rows[name].text.lower()))
        start = len("".join(words[: words.index(entry.spelling)]))
        places = {len("".join(words)): len(true)}
        for step in Levenshtein.opcodes("".join(words), true):
            for n in range(step.src_end - step.src_start):
                places[step.src_start + n] = min(step.dest_start + n, step.dest_end)
        heard.append(true[places[start] : places[start + len(entry.spelling)]])
    text = min(heard, key=lambda one: sum(Levenshtein.distance(one, other) for other in heard))
    phones = true_phones(Row(id="", text=text, language="mdw"))
    return replace(entry, spelling=text, pronunciation=phones, checked=True) if phones else entry


def rounds(corpora, folder):
    """CER on a quarter of the test split: before and after 100 entries are corrected."""
    rows = read_corpus(corpora / "mboshi")
    train, test = ([row for row in rows if row.split == split] for split in ("train", "test"))
    pack, test = folder / "rounds", test[::4]
    windows = [list(speech_windows([load(row.audio)])) for row in test]

    def round_with(title, rows):
        write_corpus(folder / "rounds.jsonl", (replace(r, text="", word_times=()) for r in rows))
        train_lexicon(folder / "rounds.jsonl", pack)
        recognizer = LexiconRecognizer(Pack.open(pack).part("lexicon"), Store())
        heard = (recognizer.recognize(clips, None) for clips in windows)
        texts = (" ".join(u.sentence.source.text for u in utterances) for utterances in heard)
        show(title, test, [Row(id="", text=text) for text in texts], ["toneless_cer"])

    round_with("no corrections", train)
    entries = read_entries(pack / LEXICON)
    found, true = ({row.id: row for row in own} for own in (read_corpus(pack / DISCOVERED), train))
    offered = entries_to_correct(entries)
    edited = [corrected(e, found, true) if e in offered else e for e in entries]
    with tempfile.TemporaryDirectory() as scratch:
        save_lexicon(Path(scratch), Lexicon(edited))
        shutil.copy(Path(scratch, LEXICON), pack)
    round_with("100 corrected entries", train)


def hour(corpora, folder):
    trained(read_corpus(corpora / "mboshi"), folder / "hour")


def recognizers(corpora, folder):
    """Letters wrong before any training on the language. Needs torch and transformers."""
    from transformers import pipeline

    rows = [row for row in read_corpus(corpora / "mboshi") if row.split == "train"][::15]
    takes = load_takes(Corpus(corpora, rows), Store(), silent)
    english, whisper = pipeline("automatic-speech-recognition", WAV2VEC2), Pipeline()
    texts = {
        "head": [spell(sum(take.words, ()), spellings()["latin"]) for take in takes],
        "wav2vec2": [english(load(row.audio))["text"] for row in rows],
        "whisper": [
            " ".join(plain_text(s.source) for s in whisper.run(row.audio).sentences) for row in rows
        ],
    }
    for name, heard in texts.items():
        show(name, rows, [Row(id="", text=text) for text in heard], ["toneless_cer"])


def evenly(row):
    edges = np.linspace(row.word_times[0].start, row.word_times[-1].end, len(row.word_times) + 1)
    return replace(row, word_times=tuple(Interval(start, start, "") for start in edges[:-1]))


def hungarians(corpora):
    rows = [row for row in read_corpus(corpora / "emphasis") if row.language == "hu"]
    for row in rows:
        prompts = {tag: strip_marks(row.translations[tag]) for tag in ("en", "de", "sr")}
        yield replace(row, text=strip_marks(row.text), translations=prompts)


def hungarian(corpora, folder):
    rows = list(hungarians(corpora))
    for speaker in sorted({row.speaker for row in rows}):
        trained([row for row in rows if row.speaker == speaker], folder / speaker)
        test = [row for row in rows if row.speaker != speaker]
        tested(test, folder / speaker, "en", [{row.id: row.translations["en"] for row in test}])


def stress(corpora, folder):
    """Whether the second speaker's stress reaches the English word that the corpus marks."""
    trained([row for row in hungarians(corpora) if row.speaker == "hu_male1"], folder / "hu_male1")
    pipeline, tallies = Pipeline(pack=folder / "hu_male1", to="en"), []
    for row in read_corpus(corpora / "emphasis"):
        if row.speaker == "hu_male2" and "*" in row.text:
            words = [
                w for s in pipeline.run(row.audio, speak=False).sentences for w in s.target.words
            ]
            marked = {w.text for w in parse_line(row.translations["en"], "en").words if w.stressed}
            stressed = {word.text for word in words if word.stressed}
            tallies.append((bool(stressed), bool(stressed & marked)))
    print(f"{len(tallies)} rows: with a stressed word, and with a right one:", np.sum(tallies, 0))


def slides(corpora, folder):
    """As in the paper: only the dictionary's words, the unadapted head, and no second pass."""
    rows = list(hungarians(corpora))
    takes = load_takes(Corpus(corpora, rows), Store(), silent)
    train = [take for take in takes if take.row.speaker == rows[0].speaker]
    test = [take for take in takes if take not in train]
    scores = [phone_scores(take.hidden) for take in test]
    # Both sides are written as plain letters, so that the spelling is not what is scored.
    latin = spellings()["latin"]
    wanted = [Row(id="", text=spell(true_phones(take.row), latin)) for take in test]

    def error(words, oidx, ngram):
        search = Search(weights(dictionary(words, Lexicon(), oidx), ngram), novelty=0)
        texts = [" ".join(spell(word.phones, latin) for word in search(s)) for s in scores]
        tallies = lexicon_tallies(wanted, [Row(id="", text=text) for text in texts])
        return f"{summarize(tallies)['toneless_cer'].value:.1f}"

    singles = [(tags, np.inf) for tags in ("", "en", "de", "sr")]
    for tags, oidx in [*singles, *(("en de sr", oidx) for oidx in (np.inf, 3, 2, 1.5, 1))]:
        cells = []
        for typed in (True, False):
            words = []
            for take in train:
                row = replace(
                    take.row, translations={t: take.row.translations[t] for t in tags.split()}
                )
                true = LexiconTake(row, words=[true_phones(row)])
                words.append(true if typed else replace(take, row=row))
            segment_takes(words, (), prompted=True)
            cells += [error(words, oidx, ngram) for ngram in (0, 1)]
        print("", tags or "none", oidx, *cells, "", sep=" | ", flush=True)


def main():
    parts = {
        part.__name__: part
        for part in (phones, speech, rounds, hour, recognizers, slides, hungarian, stress)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--keep", type=Path, help="a folder for the packs, which are reused")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](arguments.corpora, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()
