import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.document import Flag, Sentence
from vivavoce.errors import InputError, OptionError
from vivavoce.formats.pack import Pack
from vivavoce.packs.concepts.fusion import DomainBias
from vivavoce.packs.concepts.train.translator import train_translator
from vivavoce.packs.concepts.translator import DomainTranslator
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import Utterance
from vivavoce.text.concepts import strip_concepts
from vivavoce.text.marks import plain_line

DAYS = {"today": "今天", "tomorrow": "明天", "tonight": "今晚"}
THINGS = {"tea": "茶", "coffee": "咖啡", "milk": "牛奶", "water": "水", "beer": "啤酒"}
NAMES = [
    "Anna Berg",
    "Omar",
    "Li Wei",
    "Pia",
    "Jon Snow",
    "Raul",
    "Mia Kay",
    "Zed",
    "Ola",
    "Ben Ott",
]


def sentences():
    for n, ((day, tian), (thing, wu)) in enumerate(product(DAYS.items(), THINGS.items())):
        name = f"{NAMES[n % 10]}{'s' * (n // 10)}"
        if (day, thing) != ("tonight", "beer"):
            yield "buy", f"Buy [{thing}](item) [{day}](day).", f"[{tian}](day)买[{wu}](item)。"
        yield "ask", f"Is there [{thing}](item)?", f"有[{wu}](item)吗？"
        yield "call", f"Call [{name}](name) [{day}](day).", f"[{tian}](day)打电话给[{name}](name)。"
        yield "book", f"Book room [{n + 3}](room) [{day}](day).", f"{tian}预订{n + 3}号房间。"


def write(path, marks=True, extra=()):
    rows = [
        {"language": "en", "intent": intent, "text": text, "translations": {"zh": translation}}
        for intent, text, translation in sentences()
    ]
    lines = [json.dumps(row, ensure_ascii=False) for row in (*rows, *extra)]
    path.write_text("\n".join(lines if marks else map(strip_concepts, lines)), encoding="utf-8")
    return path


def train(folder, marks=True, **options):
    train_translator(write(folder / "corpus.jsonl", marks), folder / "pack", to="zh", **options)
    return Pack.open(folder / "pack").part("translator")


def translate(translator, text, language="en"):
    return translator.translate([Utterance(Sentence(plain_line(text, language)))], "zh")[0]


@pytest.fixture(scope="module")
def part(tmp_path_factory):
    return train(tmp_path_factory.mktemp("domain"))


@pytest.fixture(scope="module")
def translator(part):
    return DomainTranslator.load(part)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Buy beer tonight.", "今晚买啤酒。"),
        ("is there milk?", "有牛奶吗？"),
        ("Is there tea? Buy beer tonight.", "有茶吗？今晚买啤酒。"),
        ("Call Ivo Tan-Lee tomorrow.", "明天打电话给Ivo Tan-Lee。"),
        ("Book room four hundred and twelve today.", "今天预订412号房间。"),
    ],
)
def test_concepts_are_reordered_and_names_and_numbers_carried_over(translator, text, expected):
    found = translate(translator, text)
    assert (found.text, found.flags) == (expected, ())


@pytest.fixture(scope="module")
def unmarked(tmp_path_factory):
    return DomainTranslator.load(train(tmp_path_factory.mktemp("unmarked"), marks=False))


def test_links_lead_from_spoken_words_to_their_translations(translator):
    source = plain_line("Book room twenty five tomorrow.", "en")
    found = translate(translator, source.text)
    target = plain_line(found.text, "zh")
    linked = {(source.words[i].text, target.words[j].text) for i, j in found.links}
    assert {("twenty", "25"), ("five", "25"), ("tomorrow.", "明天")} <= linked
    assert ("twenty", "明天") not in linked


@pytest.mark.parametrize(
    ("text", "language"), [("The committee will meet in spring.", "en"), ("Is there tea?", "fr")]
)
def test_what_is_outside_the_domain_is_declined(translator, text, language):
    found = translate(translator, text, language)
    assert (found.text, found.flags) == ("", (Flag.OUT_OF_DOMAIN,))


def test_an_unknown_word_is_flagged(translator):
    found = translate(translator, "Buy cheese today.")
    assert (found.text, found.flags) == ("今天买cheese。", (Flag.UNTRANSLATED,))


def test_new_words_come_from_a_glossary_or_parallel_text(tmp_path):
    (tmp_path / "terms.csv").write_text("en,zh\ngreen tea,绿茶\n", encoding="utf-8")
    pairs = product(
        [("I like", "我喜欢"), ("He wants", "他要")], [("bread", "面包"), ("fish", "鱼")]
    )
    lines = ["en\tzh", *(f"{a} {b}\t{x}{y}" for (a, x), (b, y) in pairs)]
    (tmp_path / "more.tsv").write_text("\n".join(lines), encoding="utf-8")
    part = train(tmp_path, glossary=tmp_path / "terms.csv", parallel=tmp_path / "more.tsv")
    translator = DomainTranslator.load(part)
    assert translate(translator, "Buy green tea today.").text == "今天买绿茶。"
    assert translate(translator, "Is there bread?").text == "有面包吗？"


@given(
    st.lists(st.sampled_from([*DAYS, "Call", "room", "7:30", "Zoë,", "?", "l'a", "茶"]) | st.text())
)
def test_any_text_gives_valid_links_or_a_flag(translator, words):
    source = plain_line(" ".join(words), "en")
    found = translate(translator, " ".join(words))
    assert found.text or found.flags
    for i, j in found.links or ():
        assert i < len(source.words) and j < len(plain_line(found.text, "zh").words)


def test_the_domain_ngram_settles_a_near_choice_and_leaves_a_clear_one(part):
    pieces = dict(enumerate([" Buy", " tea", " tee", " coff", " cough", "."], 5000))
    bias = DomainBias.load(part, lambda tokens: "".join(pieces[token] for token in tokens))
    for chances, expected in [
        ([0, 0.3, 0.6, 0, 0, 0.1], " tea"),
        ([0, 0, 0, 0.3, 0.6, 0.1], " coff"),
        ([0, 1e-6, 0.9, 0, 0, 0.1], " tee"),
    ]:
        scores = np.log(np.pad(np.array(chances, np.float32), (5000, 1)) + 1e-12)
        bias([5000], scores)
        assert pieces[scores.argmax()] == expected
        assert np.exp(scores[5005]) == pytest.approx(0.1)


def test_every_bad_row_is_listed_and_no_pack_is_left(tmp_path):
    bad = [{"text": "Buy tea."}, {"text": "[a [b](c)](d)", "translations": {"zh": "茶"}}]
    with pytest.raises(
        InputError, match=r"line 60: no translation into zh.*\n  line 61: a concept"
    ):
        train_translator(write(tmp_path / "bad.jsonl", extra=bad), tmp_path / "pack", to="zh")
    assert not (tmp_path / "pack").exists()


def test_a_corpus_cannot_be_translated_into_its_own_language(tmp_path):
    with pytest.raises(OptionError, match="already in en"):
        train_translator(write(tmp_path / "c.jsonl"), tmp_path / "pack", to="en")


def test_one_pack_translates_both_ways(part):
    for language, text, to, expected in [
        ("en", "Buy beer tonight.", "zh", "今晚买啤酒。"),
        ("zh", "今晚买啤酒。", "en", "Buy beer tonight."),
        ("zh", "明天预订25号房间。", "en", "Book room 25 tomorrow."),
    ]:
        pipeline = Pipeline(pack=part.parent, to=to, offline=True)
        (sentence,) = pipeline.run([Sentence(plain_line(text, language))], speak=False).sentences
        assert (sentence.target.text, sentence.flags) == (expected, ())
        assert sentence.links


@pytest.mark.parametrize(("day", "thing"), [*product(DAYS, THINGS)])
def test_it_learns_without_marks_and_a_near_sentence_never_lends_its_words(unmarked, day, thing):
    assert translate(unmarked, f"Buy {thing} {day}.").text == f"{DAYS[day]}买{THINGS[thing]}。"


def test_a_general_translator_fills_a_concept_that_the_corpus_lacks(tmp_path):
    days = {"today": "heute", "tomorrow": "morgen", "now": "jetzt", "later": "später"}
    things = {"tea": "Tee", "milk": "Milch", "water": "Wasser", "bread": "Brot", "rice": "Reis"}
    rows = [
        {
            "text": f"Buy [{a}](item) [{c}](day).",
            "translations": {"de": f"Kauf [{d}](day) [{b}](item)."},
        }
        for (a, b), (c, d) in product(things.items(), days.items())
    ]
    (corpus := tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, rows)))
    train_translator(corpus, tmp_path / "pack", language="en", general=True)
    source = Sentence(plain_line("Buy cheese tomorrow.", "en"))
    (sentence,) = Pipeline(pack=tmp_path / "pack", to="de").run([source], speak=False).sentences
    assert (sentence.target.text, sentence.flags) == ("Kauf morgen Käse.", ())
    assert (1, 2) in sentence.links
