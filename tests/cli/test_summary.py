from pathlib import Path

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
