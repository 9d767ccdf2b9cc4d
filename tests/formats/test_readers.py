"""What holds for every file that a person types or saves."""

import csv
import io
import random
import re
import subprocess
import sys
import unicodedata

import pytest
from readers import SAMPLES, exercise, read

from vivavoce.errors import InputError
from vivavoce.files import read_text, write_text
from vivavoce.formats.table import read_cells, write_workbook

ALL = sorted(SAMPLES.iterdir())
TABLES = [sample for sample in ALL if sample.suffix in (".csv", ".tsv")]
TYPED = [sample for sample in ALL if sample.suffix != ".eaf"]  # XML declares its own encoding


def each(samples):
    return pytest.mark.parametrize("sample", samples, ids=lambda sample: sample.name)


def saved(folder, sample, text, encoding="utf-8"):
    (path := folder / sample.name).write_bytes(text.encode(encoding))
    return path


@each(ALL)
def test_any_editor_may_have_saved_it(tmp_path, sample):
    text = sample.read_text("utf-8")
    for variant in (
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.replace("\n", " \n") if '"\n' not in text else text,
        text.rstrip("\n") if sample.suffix != ".tsv" else text + "\t\t\n",
        text + "\n \n\n",
        unicodedata.normalize("NFD", text),
    ):
        assert read(saved(tmp_path, sample, variant)) == read(sample), variant


@each(TABLES)
def test_any_spreadsheet_may_have_saved_it(tmp_path, sample):
    dialect = "excel-tab" if sample.suffix == ".tsv" else "excel"
    header, *body = csv.reader(io.StringIO(sample.read_text("utf-8")), dialect)
    for seed in range(30):
        chance = random.Random(seed)
        case = chance.choice([str.lower, str.upper, str.title])
        order = chance.sample(range(len(header)), len(header))
        margin = [""] * chance.randrange(2)
        rows = [margin + [row[i] for i in order] + margin for row in [[*map(case, header)], *body]]
        rows.insert(chance.randint(1, len(rows)), [])
        rows = [["Our list, revised; March"], []][: chance.randrange(3)] + rows
        if chance.random() < 0.7:
            rows = [row + [""] * (len(header) + 2 * len(margin) - len(row)) for row in rows]
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        text = io.StringIO()
        csv.writer(text, delimiter=chance.choice(",;\t"), quoting=quoting).writerows(rows)
        assert read(saved(tmp_path, sample, text.getvalue(), "utf-8-sig")) == read(sample), seed


@each(TYPED)
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32"])
def test_it_may_be_saved_as_any_unicode(tmp_path, sample, encoding):
    assert read(saved(tmp_path, sample, sample.read_text("utf-8"), encoding)) == read(sample)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Où est l’hôtel ? Il est déjà très tard, et ça coûte 30 €.", "cp1252"),
        ("Příliš žluťoučký kůň běžel přes řeku a už se nevrátil.", "cp1250"),
        ("Dzień dobry, proszę usiąść. Już późno, chodźmy stąd.", "iso8859-2"),
        ("Сегодня хорошая погода, и мы пойдём гулять.", "cp1251"),
        ("今天天气很好，我们一起去公园散步吧。", "gb2312"),
        ("今日は天気がいいので、散歩に行きましょう。", "shift_jis"),
        ("ŋgá\tᵑɡ á ♪", "utf-8"),
        ("plain\n" * 50_000 + "été", "utf-8"),
    ],
    ids=range(8),
)
def test_the_encoding_is_found(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_text(text, encoding)
    assert read_text(tmp_path / "a.txt") == text


@each(TABLES)
def test_a_table_may_be_a_workbook(tmp_path, sample):
    rows = [cells for _, cells in read_cells(sample)]
    write_workbook(path := tmp_path / f"{sample.stem}.xlsx", rows, [20] * len(rows[0]))
    assert read_cells(path) == list(enumerate(rows, 1))


def test_a_killed_run_leaves_its_draft_only_until_the_next_one(tmp_path):
    killed = (
        "import os, pathlib, sys\nfrom vivavoce.files import staged\n"
        "with staged(pathlib.Path(sys.argv[1])) as draft: draft.mkdir(); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", killed, tmp_path / "a"], check=False)
    assert len(list(tmp_path.iterdir())) == 1
    write_text(tmp_path / "b.txt", "")
    assert [path.name for path in tmp_path.iterdir()] == ["b.txt"]


@each(ALL)
def test_a_file_beyond_the_limit_is_refused_unread(tmp_path, sample):
    with (path := tmp_path / sample.name).open("wb") as file:
        file.truncate(200_000_001)
    with pytest.raises(InputError, match=r"larger than the limit of \d+ MB"):
        read(path)


ODD = [
    *"\n\t\"',;|*\\<>{}[]&#:-0 水\u0301\u2028\ufeff",
    *("", "-1", "1e999", "9" * 30, "NaN", "null", "[]", "{}", "-->", "<i>", "&#0;", "%00"),
    *("\\ud800", "\\u0000", "\\n", "en-" + "x" * 20),
]


@each(ALL)
def test_a_mutated_file_is_read_or_refused_in_words(tmp_path, sample):
    chance = random.Random(0)
    tokens = re.findall(r"\w+|\s+|.", sample.read_text("utf-8"))
    words = [at for at, token in enumerate(tokens) if token.isalnum()]
    for _ in range(150):
        mutant = list(tokens)
        for _ in range(chance.randint(1, 3)):
            at = chance.choice(chance.choice([words, range(len(tokens))]))
            mutant[at] = chance.choice(chance.choice([ODD, tokens])) * chance.choice([1, 1, 2, 50])
        exercise(saved(tmp_path, sample, "".join(mutant)))
