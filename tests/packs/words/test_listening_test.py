from pathlib import Path

from browser import PHONE, button, fits_the_screen, opened
from recordings import tone

from vivavoce.protocols import RATE
from vivavoce.text.marks import parse_line


def test_a_listener_answers_blind_and_gets_each_systems_scores(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "examples" / "digits")
    from listening_test import trial, write_page

    texts = {"Baseline": "*one* two six", "Duration": "one *two* six"}
    sound = tone(0.5, 200, RATE)
    trials = [trial(name, parse_line(text, "en").words, sound) for name, text in texts.items()]
    write_page(path := tmp_path / "test.html", trials)
    with opened(path.as_uri(), **PHONE) as page:
        button(page, "Next").click()
        for number in (1, 2):
            assert page.get_by_role("status").inner_text() == f"String {number} of 2"
            assert "Baseline" not in page.inner_text("body") and fits_the_screen(page)
            page.wait_for_function("document.querySelector('audio').duration > 0.8")
            for answer in ("two", "Strongly", "Good"):
                page.get_by_label(answer, exact=True).check()
            button(page, "Next").click()
        rows = [row.split("\t") for row in page.locator("tbody tr").all_inner_texts()]
        assert rows == [["Baseline", "1", "0", "", "4.0"], ["Duration", "1", "1", "3.0", "4.0"]]
        with page.expect_download() as saving:
            page.get_by_role("link").click()
        assert "Duration,one two six,1,1,3,4" in saving.value.path().read_text()
