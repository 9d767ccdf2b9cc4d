import pytest

from vivavoce.evaluate.metrics.lexicon import BOUNDARY, TIMED, TOKEN, lexicon_tallies, near
from vivavoce.evaluate.metrics.scores import summarize
from vivavoce.formats.corpus import Interval, Row


def row(text, starts=(), **translations):
    times = tuple(Interval(start, start + 0.1, "x") for start in starts)
    return Row(id="", text=text, word_times=times, translations=translations)


def test_scores_agree_with_a_count_by_hand():
    rows = [row("mwána wa adí", fr="Il est là."), row("wa bo", fr="Eux")]
    outputs = [row("mwana waa di", fr="il est là"), row("wa bo")]
    scores = {n: s.value for n, s in summarize(lexicon_tallies(rows, outputs, "fr")).items()}
    wanted = {"boundary_f": 2 / 3, "token_f": 3 / 5, "type_f": 6 / 9}
    assert scores == pytest.approx(wanted | {"toneless_cer": 0, "task_error": 50})


def test_cuts_are_carried_across_misheard_letters_and_a_failed_row_misses_all():
    misheard, failed = lexicon_tallies([row("mwana wa adi")] * 2, [row("mana wa ati"), row("")])
    assert (misheard[BOUNDARY], misheard[TOKEN]) == ((2, 2, 2), (3, 3, 3))
    assert (failed[BOUNDARY], failed[TOKEN]) == ((0, 0, 2), (0, 0, 3))


def test_a_time_is_matched_once_and_a_broken_reference_is_not_scored():
    assert near([1.0, 1.04, 2.0], [1.02, 2.06]) == (1, 2, 3)
    rows = [row("a b", [0, 1]), row("a b", [0, 1, 0.5])]
    sound, broken = lexicon_tallies(rows, [row("a b", [0.3, 1.05])] * 2)
    assert sound[TIMED] == (1, 1, 1)
    assert TIMED not in broken
