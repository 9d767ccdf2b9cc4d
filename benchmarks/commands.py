"""Each command on a small and a large input, as whole processes with their models cached.

    python benchmarks/commands.py CORPORA [--seconds 120] [--only render speak]

The speech is German FLEURS and LJ Speech, joined, and the text is LJ Speech's.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from joined import join_rows
from process import VIVAVOCE, measure

from vivavoce.audio.encode import write_audio
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from recordings import write_film

PYTHON = "import sys, vivavoce; vivavoce.translate(sys.argv[1], 'en', output=sys.argv[2])"


def commands(folder, german, english, lines):
    """By name, in an order in which each finds what it needs."""
    talk, film, lecture, text = (
        folder / name for name in ("talk.mp3", "film.mp4", "lecture.mp3", "text.txt")
    )
    write_audio(talk, german, RATE)
    write_film(film, german, len(german) / RATE)
    write_audio(lecture, english, RATE)
    text.write_text("\n".join(lines), encoding="utf-8")
    translate, document = (*VIVAVOCE, "translate", "-o", folder), folder / "talk.en.json"

    yield "transcribe", (*VIVAVOCE, "transcribe", "-o", folder, talk)
    yield "translate", (*translate, talk, "--to", "en")
    yield "translate, when all is done", (*translate, talk, "--to", "en")
    if document.exists():
        data = json.loads(document.read_bytes())
        data["sentences"][0]["target"]["text"] = "This sentence was *changed*."
        document.write_text(json.dumps(data), encoding="utf-8")
        yield "render, after one edit", (*VIVAVOCE, "render", document)
    yield "translate, in Python", ("-c", PYTHON, talk, folder / "python")
    yield (
        "translate, a video with a report",
        (*translate, film, "--to", "en", "--formats=video,html"),
    )
    yield "translate, speech to French", (*translate, lecture, "--to", "fr")
    yield "translate, text to French", (*translate, text, "--from=en", "--to=fr", "--formats=txt")
    yield "speak", (*VIVAVOCE, "speak", " ".join(lines), "--language=en", "-o", folder / "said.wav")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the commands' names")
    args = parser.parse_args()
    german = [row for row in read_corpus(args.corpora / "fleurs") if row.language == "de"]
    english = read_corpus(args.corpora / "ljspeech")
    speech = [join_rows(rows).samples for rows in (german, english)]
    for seconds in (5, args.seconds):
        sounds = [samples[: seconds * RATE] for samples in speech]
        lines = [row.text for row in english][: seconds // 5]
        lengths = " and ".join(f"{len(samples) / RATE:.0f}" for samples in sounds)
        print(f"{lengths} s of German and English; {len(' '.join(lines).split())} words of text")
        with tempfile.TemporaryDirectory() as folder:
            for name, command in commands(Path(folder), *sounds, lines):
                if any(part in name for part in args.only):
                    wall_s, cpu_s, megabytes = measure(*command)
                    print(
                        f"  {name}: {wall_s:.1f} s, {cpu_s:.1f} CPU s, {megabytes:.0f} MB",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
