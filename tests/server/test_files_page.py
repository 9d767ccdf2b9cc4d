from browser import PHONE, button, fits_the_screen, opened, type_into
from recordings import write_film

from vivavoce.audio.decode import load


def test_a_video_is_translated_corrected_reloaded_and_deleted(client, french, tmp_path):
    film = write_film(tmp_path / "a&lt;b.mp4", load(french), 4)
    with opened(f"{client.url}/#files", **PHONE) as page:
        page.wait_for_selector("#drop")
        assert fits_the_screen(page)
        page.set_input_files("#drop input", film)
        page.get_by_role("link", name=film.name).click()
        button(page, "Edit").click()
        type_into(page.locator("textarea[name=target]"), "Bikes outnumber people.")
        with page.expect_response("**/speech") as said:
            button(page, "Save").click()
        assert said.value.ok
        page.locator(".texts", has_text="outnumber").wait_for()

        page.get_by_label("A click stresses a word").check()
        button(page, "people.").click()
        page.locator(".texts mark", has_text="people").wait_for()
        page.reload()
        page.locator(".texts mark", has_text="people").wait_for()
        page.get_by_label("Voice of A").wait_for()
        page.locator(".target .wave").wait_for()
        assert fits_the_screen(page)

        with page.expect_download() as saved:
            button(page, "Download").click()
        assert saved.value.suggested_filename.endswith(".en.mp4")

        page.get_by_role("link", name="Files").click()
        page.on("dialog", lambda dialog: dialog.accept())
        row = page.locator("#jobs li", has_text=film.name)
        button(row, "Delete").click()
        row.wait_for(state="detached")
