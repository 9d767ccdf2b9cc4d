import re
from types import SimpleNamespace

import numpy as np
import pytest

from vivavoce.backends.seq2seq.registry import choices
from vivavoce.document import Flag, Sentence
from vivavoce.errors import ModelError, ModelUnavailableError, OptionError, UnsupportedError
from vivavoce.models.catalogue import catalogue
from vivavoce.models.store import Store
from vivavoce.protocols import Byproducts, Clip, Translation, Utterance
from vivavoce.text.languages import languages
from vivavoce.text.marks import plain_line
from vivavoce.translation.routing import Router


def said(text, language="en", english=None):
    clip = Clip(np.zeros(1, np.float32)) if english else None
    return Utterance(Sentence(plain_line(text, language)), clip, Byproducts(english=english))


def whisper():
    """Hands on the English that a recogniser made, as Whisper's translator does."""
    return SimpleNamespace(
        name="whisper",
        translate=lambda run, to, context: [Translation(u.byproducts.english, 0.5) for u in run],
    )


@pytest.fixture(scope="module")
def t5():
    return Router(Store(), named="t5-small", whisper=whisper)


@pytest.fixture
def empty(tmp_path):
    return Store(tmp_path / "cache", offline=True)


def french(router, text):
    return router.translate([said(text)], "fr")[0]


@pytest.mark.parametrize(("to", "word"), [("fr", "maison"), ("de-AT", "Haus"), ("ro", "Casa")])
def test_t5_writes_the_language_asked_for(t5, to, word):
    [answer] = t5.translate([said("The house is wonderful.")], to)
    assert word in answer.text
    assert not answer.flags


def test_t5_is_refused_spanish_in_which_it_would_write_german(t5):
    with pytest.raises(UnsupportedError, match=r"into Spanish.*en to de, en to fr, en to ro"):
        t5.check("en", "es", speech=True)


def test_each_language_of_a_recording_takes_its_own_route(t5):
    utterances = [
        said("The dog is black."),
        said("El gato es negro.", "es", english="The cat is black."),
        said("Déjà en français.", "fr"),
        said("Bo ngolo", "mdw"),
    ]
    direct, pivoted, kept, unserved = t5.translate(utterances, "fr")
    assert (direct.text, pivoted.text) == ("Le chien est noir.", "Le chat est noir.")
    assert pivoted.confidence < 0.5 < direct.confidence
    assert kept == Translation("Déjà en français.")
    assert (unserved.text, unserved.flags) == ("", (Flag.UNTRANSLATED,))
    assert t5.load("es", "fr", speech=True) == "whisper + t5-small"


def test_spoken_numbers_and_foreign_names_arrive(t5):
    answer = french(t5, "Dr. Muñoz paid three hundred and twenty-five dollars.")
    assert "Muñoz" in answer.text
    assert "325" in answer.text
    assert not answer.flags


def test_characters_that_the_model_cannot_read_are_flagged(t5):
    assert Flag.UNTRANSLATED in french(t5, "I visited 北京 today.").flags


def test_text_in_another_language_than_the_one_named_is_flagged(t5):
    assert Flag.UNTRANSLATED in french(t5, "Je ne suis pas dans la maison avec vous.").flags


def test_passing_over_the_named_model_is_told_once(t5, caplog):
    for _ in range(2):
        [answer] = t5.translate([said("Hola.", "es", english="Hello.")], "en")
    assert answer.text == "Hello."
    assert caplog.text.count("t5-small does not translate Spanish into English") == 1


def test_an_endpoint_without_its_scheme_is_explained(empty):
    with pytest.raises(OptionError, match="http://HOST"):
        Router(empty, named="localhost:11434/v1#qwen3:8b")


def test_the_hotel_reviews_that_t5_invents_do_not_pass(t5):
    texts = ["The room had to look disgusting.", "The staff were rude.", "The room is ready."]
    *invented, fine = t5.translate([said(text) for text in texts], "de")
    assert [answer.flags for answer in invented] == [(Flag.UNTRANSLATED,)] * 2
    assert (fine.text, fine.flags) == ("Das Zimmer ist fertig.", ())


@pytest.mark.parametrize("end", [".", ","])
def test_long_text_is_not_cut(t5, end):
    text = " ".join(f"CapacityLimiter {number} is closed today{end}" for number in range(101, 120))
    answer = french(t5, text)
    assert all(str(number) in answer.text for number in range(101, 120))


def test_a_sentence_that_ends_in_a_quotation_is_not_dropped(t5):
    answer = french(t5, 'He said "Stop." Then he left the U.S. Army in Jan. 2020.')
    assert "dit" in answer.text
    assert "2020" in answer.text


def test_a_translation_does_not_depend_on_its_batch(t5):
    texts = ["Please hold.", "Please wait.", "", "42", "Your call is important to us, so hold on."]
    together = t5.translate([said(text) for text in texts], "fr")
    assert together == [french(t5, text) for text in texts]
    assert [answer.text for answer in together[2:4]] == ["", "42"]
    assert together[4].alternatives


def test_a_dialogue_keeps_its_dashes(t5):
    assert re.fullmatch(r"- \D+ - \D+", french(t5, "- The dog is black. - No. It is white.").text)


def test_pairs_are_checked_without_a_download(empty):
    router = Router(empty, whisper=whisper)
    for to in ("ja", "zh", "es", "fr", "de", "it", "pt-BR", "ko"):
        router.check("hu", to, speech=True)
        router.check(None, to, speech=False)
    router.check("haw", "en", speech=True)
    with pytest.raises(UnsupportedError, match=r"Hawaiian into English. Supported sources.* fr,"):
        router.check("haw", "en", speech=False)
    with pytest.raises(UnsupportedError, match=r"Supported targets.* ja,.*--translator"):
        router.check(None, "mdw", speech=True)
    with pytest.raises(UnsupportedError, match="declare en to hu"):
        Router(empty, named="Helsinki-NLP/opus-mt-en-hu").check("en", "fr", speech=False)
    assert not empty.folder.exists()


def test_whisper_translates_unless_the_user_names_another(empty):
    assert Router(empty, whisper=whisper).uses_whisper("zh", "fr")
    assert not Router(empty, whisper=whisper).uses_whisper("fr", "fr")
    assert not Router(empty, named="opus-mt-zh-en", whisper=whisper).uses_whisper("zh", "en")
    with pytest.raises(UnsupportedError, match="t5-small does not translate"):
        Router(empty, named="t5-small", whisper=whisper).check("es", "en", speech=True)


def refuse(store, source):
    """Leave the cache as it is after the hub refused every text model into English."""
    for model in choices(source, "en", "balanced"):
        with store._locked(model):
            store._refuse(model, f"the hub refused {model.name}")


def test_offline_whisper_does_not_stand_in_for_a_text_model_that_was_never_fetched(empty):
    with pytest.raises(ModelUnavailableError, match=r"opus-mt-fr-en is not in.*models fetch"):
        Router(empty, whisper=whisper).load("fr", "en", speech=False)


def test_offline_a_refusal_counts_also_for_a_language_with_one_text_model(empty):
    source = next(code for code in languages() if len(choices(code, "en", "balanced")) == 1)
    refuse(empty, source)
    assert Router(empty, whisper=whisper).load(source, "en", speech=False) == "whisper"


def test_whisper_takes_text_only_into_english_and_only_if_no_text_model_can_be_had(empty, caplog):
    refuse(empty, "fr")
    assert Router(empty, whisper=whisper).load("fr", "en", speech=False) == "whisper"
    assert "read aloud for whisper to translate" in caplog.text
    with pytest.raises(ModelUnavailableError, match="opus-mt-en-fr"):
        Router(empty, whisper=whisper).load("en", "fr", speech=False)
    with pytest.raises(ModelUnavailableError, match="opus-mt-fr-en"):
        Router(empty, named="opus-mt-fr-en", whisper=whisper).load("fr", "en", speech=False)


def test_a_model_that_cannot_be_had_says_what_to_do(empty):
    with pytest.raises(ModelUnavailableError, match=r"into Spanish.*models fetch.*--translator"):
        Router(empty).load("en", "es", speech=False)


@pytest.mark.parametrize(
    ("settings", "cause"), [("{}", "of type 'bert'"), ("{bad", "tokenizer_config.json is damaged")]
)
def test_a_folder_that_is_no_translator_is_named(empty, tmp_path, settings, cause):
    (tmp_path / "tokenizer_config.json").write_text(settings)
    for name in ("tokenizer.json", "model.safetensors"):
        (tmp_path / name).touch()
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(ModelError, match=cause):
        Router(empty, named=str(tmp_path)).check("en", "fr", speech=False)


def test_the_catalogue_ranks_by_merit_and_allows_commercial_use():
    assert [m.name for m in choices("en", "fr", "balanced")][:2] == ["opus-mt-en-fr", "t5-small"]
    assert choices("en", "fr", "best")[0].name == "opus-mt-tc-big-en-fr"
    assert choices("en", "ja", "fast")[0].name == "fugumt-en-ja"
    assert not any("NC" in model.licence for model in catalogue("translator"))
