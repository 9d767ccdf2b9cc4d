from browser import PHONE, button, fits_the_screen, opened

from vivavoce.formats.corpus import read_corpus


def test_a_prompt_is_recorded_into_a_corpus(client, microphone):
    with opened(f"{client.url}/#collect", microphone=microphone, **PHONE) as page:
        page.fill("#plan [name=name]", "عيادة")
        page.fill("#plan [name=language]", "French")
        for encoding in ("cp1252", "utf-16"):  # as Notepad saves "ANSI" and "Unicode"
            text = "Aux Pays-Bas il y a plus de vélos.\r\n\r\n那是一只小狗。\r\n"
            file = {
                "name": "a.txt",
                "mimeType": "text/plain",
                "buffer": text.encode(encoding, "replace"),
            }
            page.set_input_files("#plan [type=file]", file)
        page.get_by_role("alert").filter(has_text="save it as UTF-8").wait_for()
        while not page.input_value("#plan textarea"):
            page.wait_for_timeout(50)
        button(page, "Begin").click()
        page.fill("#speaker", "Ada")
        button(page, "Record").click()
        while page.locator("#booth-level").evaluate("meter => meter.value") < 0.5:
            page.wait_for_timeout(50)
        page.wait_for_timeout(3000)
        button(page, "Stop").click()
        button(page, "Redo").wait_for()
        button(page, "Listen").click()
        button(page, "Next").click()
        assert page.inner_text("#prompt") == "那是一只小狗。"
        assert fits_the_screen(page)
        folder = client.folder / "collections" / page.url.split("/")[-1]
    [row] = read_corpus(folder, need=("audio", "text"))
    files = {"file": row.audio.read_bytes()}
    heard = client.post("/v1/audio/transcriptions", files=files, data={"language": "fr"})
    assert (row.speaker, "Pays" in heard.json()["text"]) == ("Ada", True)
