import pytest

from vivavoce.errors import InputError
from vivavoce.formats.glossary import Form, read_glossary


@pytest.fixture
def read(tmp_path):
    def read(text, name="terms.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return read_glossary(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "en,fr\ncat,chat\n",
        "\ufeffOur terms;;\r\n;;\r\nID;English;French (fr)\r\n1; cat ;chat\r\n",
        "fr-FR\ten\tNotes\nchat\tcat\ta pet\n",
        "Source term,Target term\ncat,chat\n",
        "term,translation\ncat,chat\n",
        "term,fr\ncat,chat\n",
        "cat,chat\n",
    ],
)
def test_sheets_as_people_save_them_read_alike(read, text):
    assert read(text).pairs("en", "fr-CA") == [(Form("cat"), Form("chat"))]


def test_named_languages_work_both_ways_and_no_other(read):
    glossary = read("en,fr,mdw\ncat,chat,\n")
    assert glossary.pairs("fr", "en") == [(Form("chat"), Form("cat"))]
    assert glossary.pairs("en", "de") == glossary.pairs("en", "mdw") == []


def test_variants_and_pronunciations_find_their_language(read):
    glossary = read(
        "en,fr,Wrong variants (en),variants_fr,pronunciation\n"
        'pound key,dièse,"pawn key; punk key",touche livre,dyèze\n'
    )
    assert glossary.pairs("en", "fr") == [
        (Form("pound key", ("pawn key", "punk key")), Form("dièse", ("touche livre",), "dyèze"))
    ]


@pytest.mark.parametrize(
    "text", ["Siobhán\nVivavoce\n", "English,Notes\nSiobhán,a name\nVivavoce\n"]
)
def test_a_list_of_names_has_no_translations(read, text):
    glossary = read(text)
    assert [form.text for form in glossary.heard("en")] == ["Siobhán", "Vivavoce"]
    assert glossary.pairs("en", "fr") == []


def test_a_name_above_pairs_is_no_header(read):
    glossary = read("ibuprofen\ncat,chat\n")
    assert [form.text for form in glossary.heard("en")] == ["ibuprofen", "cat"]


def test_a_name_and_the_word_that_it_resembles_are_two_terms(read):
    pairs = read("en,fr\nBill,Bill\nbill,facture\n").pairs("en", "fr")
    assert [target.text for _, target in pairs] == ["Bill", "facture"]


def test_chinese_terms_take_the_script_asked_for(read):
    assert read("en,zh\nstation,车站\n").pairs("en", "zh-Hant")[0][1].text == "車站"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no terms"),
        ("en,fr\n", "has no terms"),
        ("en,fr\ncat,chat\ncat,félin\n", "lines 2 and 3: 'cat' is translated both"),
        ("en,fr\nx-ray,\nx-ray,radio\nX ray,rayon\n", "lines 3 and 4: 'X ray' is translated both"),
        ("en,fr\ncat,chat\nyes, sir,oui\n", "line 3: more cells"),
        ("en,English,fr\ncat,cat,chat\n", "'en' and 'English' are the same"),
        ("en,fr,variants\ncat,chat,\n,,kat\n", "line 3: the row has no term"),
        ("en,say\nSiobhan,shiv-awn\nsiobhan,sigh-oban\n", "lines 2 and 3: .* pronounced both"),
        ("en,zh\nstation,??\n", "line 2: '..' has lost its letters"),
        ("en,fr\ncat,#N/A\n", "line 2: #N/A is a formula's error"),
        ("en,fr\n" + "a,b\n" * 20_001, "limit of 20,000 rows"),
    ],
    ids=range(11),
)
def test_a_faulty_sheet_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_header_and_a_title_do_not_count_toward_the_limit(tmp_path):
    rows = "".join(f"term {n},terme {n}\n" for n in range(20_000))
    (tmp_path / "a.csv").write_text(f"Our terms\n\nen,fr\n{rows}")
    assert len(read_glossary(tmp_path / "a.csv").terms) == 20_000
