from browser import PHONE, fits_the_screen, opened


def test_the_api_is_described_without_other_sites(client):
    with opened(f"{client.url}/docs", **PHONE) as page:
        entry = page.locator("details", has_text="POST /v1/audio/translations")
        entry.click()
        assert "the language to translate into" in entry.inner_text()
        assert fits_the_screen(page)
