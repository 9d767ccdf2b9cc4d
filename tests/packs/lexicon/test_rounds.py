from vivavoce.formats.corpus import Row
from vivavoce.packs.lexicon.phone_set import spell, spellings
from vivavoce.packs.lexicon.storage import Entry
from vivavoce.packs.lexicon.train.spelling import learn_rules
from vivavoce.packs.lexicon.train.suggestions import entries_to_correct, prompts_to_record


def test_new_words_are_spelled_as_the_corrected_ones_are():
    written = {"Bhωlá": "b ɔ l a", "ibhωsi": "i b ɔ́ s i", "bhωnε": "b ɔ n ɛ", "kilo": "k i l o"}
    entries = [Entry(text, tuple(phones.split())) for text, phones in written.items()]
    rules = learn_rules([*entries, Entry("?", ("!",))], spellings()["latin"])
    assert spell(["k", "ɔ", "b", "ɛ", "l", "o"], rules) == "kωbhelo"


def test_the_entries_that_spell_the_most_speech_are_offered_first():
    counts = {"a": 90, "wa": 10, "mwana": 6, "bisi": 20}
    entries = [Entry(w, tuple(w), count, checked=w == "bisi") for w, count in counts.items()]
    assert [entry.spelling for entry in entries_to_correct(entries)] == ["mwana", "wa"]


def test_prompts_with_rare_words_are_offered_and_well_known_ones_are_not():
    texts = ["The dog eats."] * 4 + ["The dog hunts.", "The old woman hunts."]
    rows = [Row(id=str(n), translations={"en": text}) for n, text in enumerate(texts)]
    assert prompts_to_record(rows) == ["The old woman hunts.", "The dog hunts."]
