"""The Files page in a real browser."""

import re

from browser import PHONE, button, fits_the_screen, opened, press, type_into, until
from playwright.sync_api import expect
from recordings import write_film
from server_jobs import document, settled

from vivavoce.audio.decode import load
from vivavoce.audio.encode import audio_bytes
from vivavoce.protocols import RATE


def give(page, files):
    listed = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    page.set_input_files("#drop input", listed)


def test_a_video_is_translated_watched_corrected_and_deleted(client, french, tmp_path):
    film = write_film(tmp_path / "a&lt;b.webm", load(french), 4, "libvpx", "libopus")
    with opened(f"{client.url}/#files", **PHONE) as page:
        page.get_by_text("More options").click()
        page.get_by_label("Background").select_option("none")
        assert fits_the_screen(page)
        page.set_input_files("#drop input", film)
        page.get_by_role("link", name=film.name).click()
        button(page, "Play").click()
        until(page, lambda: page.locator("video").evaluate("video => video.currentTime"))
        page.reload()
        page.locator(".rows .who").first.click()
        expect(page.locator(".subtitles")).to_contain_text("more")
        page.locator(".rows p.target").click()
        type_into(page.get_by_label("Translation"), "Bikes outnumber *people*.\n")
        expect(page.locator(".words .stressed").last).to_have_text("people.")
        page.reload()
        expect(page.locator(".rows p.target mark")).to_have_text("people")
        page.locator(".target .wave").wait_for()
        assert fits_the_screen(page)

        button(page, "Download").click()
        with page.expect_download() as saved:
            button(page, "Dubbed video").click()
        assert saved.value.suggested_filename.endswith(".en.webm")

        press(page, "Escape")
        page.get_by_role("link", name="All files").click()
        row = page.locator(".jobs > li", has_text=film.name)
        button(row, "Delete").click()
        button(page, "Delete it").click()
        row.wait_for(state="detached")


def test_each_bad_file_is_explained_and_documents_find_their_recordings(serving, tmp_path, english):
    sound = audio_bytes(load(english), RATE)
    options = {"timing": "natural", "background": "none"}
    with serving(tmp_path, options) as client, opened(f"{client.url}/#files") as page:
        page.get_by_text("More options").click()
        expect(page.get_by_label("Timing")).to_have_value("natural")
        cue = b"1\n00:00:01,000 --> 00:00:02,000\nHello.\n"
        give(page, {"a.wav": b"not sound", "b.mp4": b"", "c.srt": cue})
        expect(page.get_by_role("alert")).to_have_text(
            [re.compile("^a.wav"), re.compile("^b.mp4"), re.compile("^c.srt.* with “From”.$")]
        )

        def naming(recording):
            made = {
                "media": {"path": f"../{recording}"},
                "receipt": {"options": {"prosody": "off"}},
            }
            return document([("Hello.", "Hallo.")], slot_s=2, **made).encode()

        files = {"1.json": naming("y.wav"), "2.json": naming("x.wav"), "x.wav": sound}
        give(page, files | {"y.wav": sound})
        until(page, lambda: len(client.get("/v1/jobs").json()) == 2)
        jobs = [settled(client, f"/v1/jobs/{job['id']}") for job in client.get("/v1/jobs").json()]
        assert [(job["name"], job["recording"], job["options"]["prosody"]) for job in jobs] == [
            ("2.json", "media/x.wav", "off"),
            ("1.json", "media/y.wav", "off"),
        ]
        assert len(client.get("/v1/jobs").json()) == 2


def test_a_persons_script_and_translation_are_dubbed_and_a_review_comes_back(client, english):
    def attach(label, name, text):
        file = {"name": name, "mimeType": "", "buffer": text.encode()}
        page.locator("label.chooser", has_text=label).set_input_files(file)

    with opened(f"{client.url}/#files") as page:
        page.get_by_label("From").select_option("en")
        page.get_by_label("Into").select_option("de")
        page.get_by_text("More options").click()
        page.get_by_label("Background").select_option("none")
        type_into(page.get_by_label("Loudness"), "-20")
        attach("Script", "script.txt", "The Room had to look disgusting!")
        attach("Your translation", "mine.txt", "Die Bude musste widerlich aussehen.")
        give(page, {"room.flac": english.read_bytes()})
        page.get_by_role("link", name="room.flac").click()
        expect(page.locator(".rows p.source")).to_have_text("The Room had to look disgusting!")
        expect(page.locator(".rows p.target")).to_have_text("Die Bude musste widerlich aussehen.")

        button(page, "Options").click()
        expect(page.get_by_label("Loudness")).to_have_value("-20")
        page.get_by_label("Subtitle style").select_option("netflix")
        button(page, "Apply").click()
        button(page, "Download").click()
        with page.expect_download() as sheet:
            button(page, "CSV").click()
        text = sheet.value.path().read_text(encoding="utf-8")
        attach("Take in corrections", "back.csv", text.replace("Bude", "Kammer"))
        expect(page.get_by_text("back.csv changed 1 sentence")).to_be_visible()
        expect(page.locator(".rows p.target")).to_contain_text("Kammer")
        job = settled(client, f"/v1/jobs/{page.url.split('/')[-1]}")
        assert (job["options"]["style"], job["options"]["loudness"]) == ("netflix", -20)
