"""A person's script, translation or corrections, with synthetic speech."""

import csv
import re
from dataclasses import replace

import av
import numpy as np
import pytest
from recordings import write_film, write_wav

from vivavoce.audio.decode import load
from vivavoce.document import Flag
from vivavoce.errors import InputError, OptionError
from vivavoce.formats.document import read_document
from vivavoce.formats.given import read_given
from vivavoce.formats.table import read_cells, write_workbook
from vivavoce.jobs.job import run_job
from vivavoce.jobs.plan import plan_jobs
from vivavoce.jobs.render import render, save_edits
from vivavoce.pipeline import Pipeline

SAID = [
    "The train to Paris leaves at noon.",
    "My sister has a *red* bicycle.",
    "Would you like some more coffee?",
    "It rained all night in the mountains.",
]
FRENCH = [
    "Le train pour Paris part à midi.",
    "Ma sœur a un vélo rouge.",
    "Voulez-vous encore du café ?",
    "Il a plu toute la nuit dans les montagnes.",
]


def srt(texts, step=3, lag=0):
    times = (
        f"00:00:{n * step + lag:02},500 --> 00:00:{(n + 1) * step + lag:02},000" for n in range(9)
    )
    return "".join(f"{n}\n{next(times)}\n{text}\n\n" for n, text in enumerate(texts, 1))


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(language="en", recognizer="base")


@pytest.fixture(scope="module")
def talk(synthetic, tmp_path_factory):
    """A sentence every four seconds."""
    samples = np.zeros((len(SAID), 64_000), np.float32)
    for row, text in zip(samples, SAID, strict=True):
        take = load(synthetic(text, "en"))[:56_000]
        row[4000 : 4000 + len(take)] = take
    write_wav(path := tmp_path_factory.mktemp("talk") / "talk.wav", samples.ravel())
    return path


@pytest.fixture
def run(pipeline, tmp_path):
    """Runs a job. A keyword whose value is a name and a text gets a file that holds the text."""

    def saved(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    def run(source, formats="json,srt", **options):
        one = pipeline.replace(
            **{k: saved(*v) if isinstance(v, tuple) else v for k, v in options.items()}
        )
        source = saved(*source) if isinstance(source, tuple) else source
        return run_job(one, *plan_jobs([source], tmp_path, one.options, formats))

    return run


@pytest.fixture
def translated(run, tmp_path):
    """English subtitles with their French, as a document, subtitles and sheets."""
    run(
        ("a.srt", srt(SAID)), "json,srt,xlsx,csv", to="fr", translation=("t.txt", "\n".join(FRENCH))
    )
    return tmp_path / "a.fr.json"


def targets(document):
    return [sentence.target.text for sentence in document.sentences]


STRESSED = [FRENCH[0], "Ma sœur a un vélo *rouge*.", *FRENCH[2:]]


def test_a_translation_is_dubbed_on_its_speech_and_keeps_its_cues(run, talk, tmp_path):
    cues = srt([f"MARIE: {FRENCH[0]}", FRENCH[1], f"[sonnerie]\n{FRENCH[2]}", FRENCH[3]], 4)
    document = run(talk, "json,srt,wav", to="fr", translation=("t.srt", cues)).document
    spoken = [sentence for sentence in document.sentences if not sentence.silent]
    assert [s.target.text.replace("*", "") for s in spoken] == FRENCH
    assert [s.target.start // 4 for s in spoken] == [0, 1, 2, 3]
    assert list(document.speakers) == ["MARIE"]
    assert (tmp_path / "talk.fr.srt").read_text().replace("<i>", "").replace("</i>", "") == cues


@pytest.mark.parametrize(
    "given",
    [
        ("t.txt", " ".join(FRENCH)),
        ("t.txt", " ".join(FRENCH).replace(" ", "\n", 12)),
        ("t.csv", "Title\n\nid;English;French\n" + "".join(f"1;x;{text}\n" for text in FRENCH)),
        ("t.srt", srt(FRENCH, lag=20)),
    ],
    ids=["one line", "broken anywhere", "a sheet", "another version"],
)
def test_a_translation_takes_the_stress_of_its_source(run, given):
    assert targets(run(("a.srt", srt(SAID)), to="fr", translation=given).document) == STRESSED


def test_missing_merged_and_extra_lines_are_kept_and_flagged(run, caplog):
    extra = "Sous-titres réalisés par une association de bénévoles."
    merged = "Le train pour Paris part à midi et ma sœur a un vélo rouge."
    given = ("t.txt", f"{extra}\n{merged}\n{FRENCH[3]}")
    sentences = run(("a.srt", srt(SAID)), to="fr", translation=given).document.sentences
    assert [(s.source.text, s.target.text.replace("*", ""), s.flags) for s in sentences] == [
        ("", extra, (Flag.UNPLACED,)),
        (f"{SAID[0]} {SAID[1]}", merged, ()),
        (SAID[2], "", (Flag.UNTRANSLATED,)),
        (SAID[3], FRENCH[3], ()),
    ]
    assert "sentence 1, at 00:00:00.000, matches no speech" in caplog.text


def test_sounds_stay_in_the_subtitles_of_moved_and_untimed_translations(run, tmp_path):
    lines = [*FRENCH[:2], f"[sonnerie] {FRENCH[2]}", FRENCH[3]]
    run(("a.srt", srt(SAID)), to="fr", translation=("t.srt", srt(lines, lag=20)))
    assert f"00:00:06,500 --> 00:00:09,000\n{lines[2]}" in (tmp_path / "a.fr.srt").read_text()
    run(("a.srt", srt(SAID)), to="fr", translation=("t.txt", "\n".join(lines)))
    assert re.search(r"rouge.*\[sonnerie\].*café", (tmp_path / "a.fr.srt").read_text(), re.DOTALL)


def test_an_excerpt_holds_only_its_part_of_a_translation(run, tmp_path):
    run(("a.srt", srt(SAID)), to="fr", translation=("t.srt", srt(FRENCH)), start=3, end=9)
    written = (tmp_path / "a.fr.json").read_text()
    assert (
        "vélo" in written and "café" in written and "midi" not in written and "nuit" not in written
    )


def test_a_given_file_is_never_an_output(run, tmp_path):
    with pytest.raises(OptionError, match="your own file"):
        run(("a.srt", srt(SAID)), to="fr", translation=("a.fr.srt", srt(FRENCH)))


def test_a_script_gives_the_words_and_departures_are_flagged(run, talk, caplog):
    script = "The train to\nParys leaves at 12. Nobody ever said this sentence. My sister\n"
    script += "has a red bicycle. It rained all night in the Mountains!"
    sentences = run(talk, script=("s.txt", script)).document.sentences
    assert [s.source.text.replace("*", "") for s in sentences] == [
        "The train to Parys leaves at 12.",
        "My sister has a red bicycle.",
        SAID[2],
        "It rained all night in the Mountains!",
    ]
    assert [s.source.start // 4 for s in sentences] == [0, 1, 2, 3]
    assert Flag.SCRIPT in sentences[2].flags and not sentences[3].flags
    assert "5 words at" in caplog.text and "are not in the script" in caplog.text


def test_a_word_processors_file_is_refused_with_the_way_on(tmp_path):
    with pytest.raises(InputError, match="save it as plain text"):
        read_given(tmp_path / "script.docx", "en", "source")


def test_a_text_gets_no_invented_times(run):
    assert [path.suffix for path in run(("s.txt", "Hello."), None).files] == [".json"]
    with pytest.raises(OptionError, match="--script"):
        run(("s.txt", "Hello."), "srt")


def test_source_subtitles_are_named_for_their_language(translated, tmp_path):
    render(translated, subtitles="source")
    assert "My sister" in (tmp_path / "a.fr.en.srt").read_text()
    assert "Ma sœur" in (tmp_path / "a.fr.srt").read_text()
    render(translated, subtitles="target")


@pytest.mark.parametrize(
    ("typed", "result"),
    [
        ("Ma sœur possède une bicyclette rouge.", "Ma sœur possède une bicyclette *rouge*."),
        ("Ma *sœur* a une bicyclette rouge.", "Ma *sœur* a une bicyclette rouge."),
        ("Ma sœur a un vélo rouge.", "Ma sœur a un vélo rouge."),
        ("Ma sœur a une bicyclette rouge. **", "Ma sœur a une bicyclette rouge."),
    ],
)
def test_an_edit_without_marks_takes_the_stress_unless_it_says_none(translated, typed, result):
    document = read_document(translated)
    first, second, *rest = document.sentences
    second = replace(second, target=replace(second.target, text=typed))
    save_edits(translated, replace(document, sentences=(first, second, *rest)))
    assert targets(render(translated).document)[1] == result


def test_corrected_subtitles_are_taken_in_with_their_times(translated):
    path = translated.with_suffix(".srt")
    cues = srt(
        [
            FRENCH[0].replace("midi", "minuit"),
            "Ma sœur\na un vélo <i>rouge</i>.",
            "Un autre expresso ?",
            FRENCH[3],
            "[musique]",
        ]
    )
    path.write_text(cues, "utf-8-sig", newline="\r\n")
    document = render(translated).document
    assert targets(document) == [
        "Le train pour Paris part à minuit.",
        STRESSED[1],
        "Un autre expresso ?",
        FRENCH[3],
        "musique",
    ]
    assert document.sentences[4].silent and path.read_text() == cues
    assert targets(render(translated).document) == targets(document)


def test_a_sheet_comes_back_sorted_filtered_and_in_another_encoding(translated, tmp_path):
    header, *rows = (cells for _, cells in read_cells(translated.with_suffix(".csv")))
    assert header[:7] == ["id", "start", "end", "speaker", "source", "target", "check"]
    rows[2][5], rows[0][3] = "=Un café, déjà ?", "Marie"
    render(translated, names={"midi": "minuit"})  # An older sheet does not undo this.
    with (tmp_path / "back.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, rows[2], rows[1], rows[0]])
    document = render(translated, review=tmp_path / "back.csv").document
    assert targets(document) == [
        FRENCH[0].replace("midi", "minuit"),
        STRESSED[1],
        rows[2][5],
        FRENCH[3],
    ]
    assert document.sentences[0].speaker == "Marie"
    assert read_cells(translated.with_suffix(".xlsx"))[3][1][5] == rows[2][5]


def test_an_edited_workbook_is_taken_in_and_kept(translated, tmp_path):
    path = translated.with_suffix(".xlsx")
    rows = [cells for _, cells in read_cells(path)]
    rows[1][5] = "Le train part."
    write_workbook(path, rows, [9] * 8)
    assert targets(render(translated).document)[0] == "Le train part."
    assert len(list(tmp_path.glob("a.fr.reviewed-*.xlsx"))) == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sœur", "s?ur", "line 3: letters have"),
        ('"4"', '"9"', "line 5: .* no sentence"),
        ("midi", "*midi", "line 2: a stress"),
    ],
)
def test_a_damaged_sheet_is_refused_and_nothing_is_lost(translated, old, new, cause):
    path = translated.with_suffix(".csv")
    path.write_text(text := path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        render(translated)
    assert path.read_text() == text


def test_subtitles_are_burned_in_while_they_are_shown(run, talk, tmp_path):
    write_film(film := tmp_path / "film.mp4", load(talk)[:64_000], 4)
    (path,) = run(film, "burned").files
    with av.open(str(path)) as new, av.open(str(film)) as old:
        pairs = zip(new.decode(video=0), old.decode(video=0), strict=True)
        grey = [[frame.to_ndarray(format="gray").astype(int) for frame in pair] for pair in pairs]
        assert path.name == "film.burned.mp4" and new.streams.audio
    changed = [np.abs(a - b) > 30 for a, b in grey]
    during = changed[len(changed) // 3]
    assert during[len(during) // 2 :].any() and not during[: len(during) // 2].any()
    assert not changed[0].any() and not changed[-1].any()
