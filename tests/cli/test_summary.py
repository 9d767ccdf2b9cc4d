from pathlib import Path

from sentences import said

from vivavoce.cli.summary import Summary
from vivavoce.document import Document, Flag, Line, Sentence
from vivavoce.errors import ModelError
from vivavoce.jobs.job import Outcome


def told(capsys, *outcomes):
    summary = Summary()
    for outcome in outcomes:
        summary.add(outcome)
    summary.close()
    return "".join(capsys.readouterr())


def test_speech_that_was_rejected_is_not_called_silence(capsys):
    assert "a.wav: no speech" in told(capsys, Outcome(Path("a.wav"), document=Document()))
    unclear = Sentence(Line("en", "", 1.0, 2.0), flags=(Flag.UNCLEAR,))
    text = told(capsys, Outcome(Path("a.wav"), document=Document(sentences=(unclear,))))
    assert "not understood" in text and "no speech" not in text


def test_it_leads_with_what_to_check_by_number_and_time(capsys):
    fine = said("Il *pleut*.", 1, 2, "It *rains*.", id=1)
    wrong = [
        said("Adieu.", 60 + n, 61 + n, "Radio.", id=n, flags=(Flag.MEANING,), confidence=1 / n)
        for n in range(2, 9)
    ]
    unheard = Sentence(Line("fr", "", 90, 93), id=9, confidence=0, flags=(Flag.UNCLEAR,))
    document = Document(sentences=(fine, *wrong, unheard))
    head, *rest = (
        " ".join(line.split())
        for line in told(capsys, Outcome(Path("a.wav"), document=document)).splitlines()
    )
    assert head == "a.wav: 8 sentences of French, 1 with stress, 1 more not understood"
    assert rest[:4] == [
        "Check 8 sentences:",
        "#5 at 1:05 the meaning may differ",
        "Adieu.",
        "Radio.",
    ]
    assert rest[13:17] == [
        "#9 at 1:30 the speech is unclear",
        "Also #2 at 1:02, #3 at 1:03, #4 at 1:04",
        "With stress:",
        "#1 at 0:01 Il *pleut*.",
    ]


def test_an_unsure_sentence_is_listed_though_it_has_no_flag(capsys):
    unsure = said("Adieu.", 1, 2, "Radio.", id=1, confidence=0.28)
    text = told(capsys, Outcome(Path("a.wav"), document=Document(sentences=(unsure,))))
    assert "Check 1 sentence" in text and "low confidence" in text


def test_only_a_failure_that_kept_its_work_promises_to_resume(capsys):
    for kept in (True, False):
        outcome = Outcome(Path("a.wav"), error=ModelError("the endpoint is gone"), resumable=kept)
        text = told(capsys, outcome)
        assert "a.wav: the endpoint is gone" in text and ("resumes" in text) == kept


def test_many_finished_inputs_take_one_line(capsys):
    text = told(capsys, *(Outcome(Path(f"{n}.wav"), skipped=True) for n in range(100)))
    assert text == "100 inputs: already done (--force does it again)\n"


def test_a_name_cannot_command_the_terminal(capsys):
    assert r"\x1b[2Ja.wav" in told(capsys, Outcome(Path("\x1b[2Ja.wav"), skipped=True))
