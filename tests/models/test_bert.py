import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from vivavoce.models.bert import Bert
from vivavoce.models.catalogue import catalogue
from vivavoce.models.store import Store
from vivavoce.translation.links import WordLinker

[MODEL] = catalogue("linker")


@pytest.fixture(scope="module")
def bert():
    WordLinker.load(Store())
    return Bert(Store().path(MODEL))


def test_words_get_the_ids_of_the_published_tokenizer(bert):
    published = Tokenizer.from_file(hf_hub_download(MODEL.repo, "tokenizer.json"))
    for word in ["théâtre", "Straßenbahn", "我们的问题", "ＡＢＣ", "𓀀"]:
        assert bert.tokenize(word) == published.encode(word, add_special_tokens=False).ids
    assert (
        bert.tokenize("yes") + bert.tokenize(",", joined=True) == published.encode("yes,").ids[1:-1]
    )


@pytest.mark.parametrize("word", ["\u200b", "\x02", "\ud800", " "])
def test_every_word_has_a_piece(bert, word):
    assert bert.tokenize(word, joined=True)
