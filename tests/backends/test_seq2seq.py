"""The converter against `transformers`, on small random models in their publishers' layouts."""

import json
import os
import shutil
from functools import partial

import ctranslate2
import numpy as np
import pytest
import sentencepiece

from vivavoce.backends.seq2seq import probes
from vivavoce.backends.seq2seq.convert import convert
from vivavoce.backends.seq2seq.registry import named_model
from vivavoce.backends.seq2seq.tokenizer import Subwords
from vivavoce.backends.seq2seq.translator import TextModel
from vivavoce.backends.seq2seq.truecase import truecase
from vivavoce.document import Sentence
from vivavoce.errors import ModelError, UnsupportedError
from vivavoce.models.checkpoint import Checkpoint
from vivavoce.models.store import Store
from vivavoce.protocols import Utterance
from vivavoce.text.marks import plain_line
from vivavoce.translation.routing import Router

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore:Recommended")

ENGLISH = ["the cat sat on the mat", "where is the station", "please press the pound key"]
FRENCH = ["le chat est sur le tapis", "où est la gare", "appuyez sur la touche dièse"]
BART = {
    **{"d_model": 32, "encoder_layers": 2, "decoder_layers": 3, "max_position_embeddings": 64},
    **{"encoder_attention_heads": 4, "decoder_attention_heads": 4, "scale_embedding": True},
    **{"encoder_ffn_dim": 48, "decoder_ffn_dim": 48},
}


def train_pieces(path, sentences, **settings):
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=file,
            **{"vocab_size": 60, "hard_vocab_limit": False, "minloglevel": 2, **settings},
        )
    model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
    return [model.id_to_piece(index) for index in range(3, len(model))]


def write_vocabulary(path, tokens):
    path.write_text(json.dumps({token: index for index, token in enumerate(tokens)}))


def save(model, folder, layout="safetensors"):
    """Every weight is random, since fresh norms and biases would hide a mix-up of them."""
    torch.manual_seed(0)
    with torch.no_grad():
        for name, weight in model.state_dict().items():
            if "embed_positions" not in name:
                weight.normal_(1.0 if "norm.weight" in name else 0.0, 0.2)
                weight.copy_(weight.bfloat16())  # exact in every precision that it is saved in
        if hasattr(model, "final_logits_bias"):
            model.final_logits_bias[0, model.config.pad_token_id] = -1e4
    model.eval().save_pretrained(folder)
    if layout == "bfloat16":
        type(model).from_pretrained(folder, dtype=torch.bfloat16).save_pretrained(folder)
    elif layout != "safetensors":
        (folder / "model.safetensors").unlink()
        zipped = {"_use_new_zipfile_serialization": layout == "zip"}
        torch.save(model.state_dict(), folder / "pytorch_model.bin", **zipped)
    return model


def marian(folder, layout="safetensors", separate=False, codes=(), target="fr", **config):
    folder.mkdir()
    source = train_pieces(folder / "source.spm", ENGLISH)
    wanted = train_pieces(folder / "target.spm", FRENCH)
    tokens = ["</s>", "<unk>", *codes, *sorted({*source, *wanted}), "<pad>"]
    write_vocabulary(folder / "vocab.json", tokens)
    if separate:
        write_vocabulary(folder / "target_vocab.json", [*tokens[:2], *tokens[-2:1:-1], "<pad>"])
    settings = {"source_lang": "eng", "target_lang": target, "separate_vocabs": separate}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    pad = len(tokens) - 1
    config = transformers.MarianConfig(
        **{"vocab_size": pad + 1, "pad_token_id": pad, "decoder_start_token_id": pad},
        **{"share_encoder_decoder_embeddings": not separate, "eos_token_id": 0, **BART, **config},
    )
    return save(transformers.MarianMTModel(config), folder, layout)


def assert_same_scores(model, folder, source_ids, target_ids, source, target):
    out = folder.with_name("converted")
    out.mkdir()
    convert(folder, out, quantization="float32")
    with torch.no_grad():
        logits = model(torch.tensor([source_ids]), labels=torch.tensor([target_ids])).logits[0]
    expected = logits.log_softmax(-1)[range(len(target_ids)), target_ids]
    subwords = Subwords(out)
    tokens = [*source[0], *subwords.split(source[1]), "</s>"]
    [scored] = ctranslate2.Translator(str(out), intra_threads=1).score_batch([tokens], [target])
    np.testing.assert_allclose(scored.log_probs, expected, atol=2e-3)
    assert subwords.join([token for token in target if not token.startswith("__")]) == FRENCH[2]


@pytest.mark.parametrize(
    ("layout", "activation", "separate"),
    [
        ("legacy", "swish", False),
        ("zip", "relu", False),
        ("bfloat16", "gelu", False),
        ("safetensors", "swish", True),
    ],
)
def test_marian_scores_as_in_transformers(tmp_path, layout, activation, separate):
    folder = tmp_path / "marian"
    model = marian(folder, layout, separate, [">>fra<<"], activation_function=activation)
    tokenizer = transformers.MarianTokenizer.from_pretrained(folder)
    ids = tokenizer(f">>fra<< {ENGLISH[2]}", text_target=FRENCH[2])
    target = tokenizer.convert_ids_to_tokens(ids["labels"])[:-1]
    source = [">>fra<<"], ENGLISH[2]
    assert_same_scores(model, folder, ids["input_ids"], ids["labels"], source, target)


def test_m2m100_scores_as_in_transformers(tmp_path):
    folder = tmp_path / "m2m"
    folder.mkdir()
    pieces = train_pieces(folder / "sentencepiece.bpe.model", ENGLISH + FRENCH)
    write_vocabulary(folder / "vocab.json", ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces)])
    config = transformers.M2M100Config(vocab_size=len(pieces) + 112, **BART)
    model = save(transformers.M2M100ForConditionalGeneration(config), folder, "zip")
    files = (str(folder / name) for name in ("vocab.json", "sentencepiece.bpe.model"))
    tokenizer = transformers.M2M100Tokenizer(*files, src_lang="en", tgt_lang="fr")
    ids = tokenizer(ENGLISH[2], text_target=FRENCH[2])
    target = tokenizer.convert_ids_to_tokens(ids["labels"])[:-1]
    source = ["__en__"], ENGLISH[2]
    assert_same_scores(model, folder, ids["input_ids"], ids["labels"], source, target)
    prompt = TextModel("m2m", tmp_path / "converted").prompts["en", "ko"]
    assert (prompt.tokens, prompt.opening) == (("__en__",), ("__ko__",))


@pytest.mark.parametrize(
    ("family", "design"),
    [
        ("T5", {}),
        ("T5", {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "d_kv": 16}),
        ("MT5", {}),
    ],
)
def test_t5_scores_as_in_transformers(tmp_path, family, design):
    folder = tmp_path / "t5"
    folder.mkdir()
    special = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    train_pieces(folder / "spiece.model", ENGLISH + FRENCH, **special)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_heads": 4, "num_layers": 2}
    config = getattr(transformers, f"{family}Config")(
        **sizes | design, vocab_size=64, num_decoder_layers=3, decoder_start_token_id=0
    )
    model = save(getattr(transformers, f"{family}ForConditionalGeneration")(config), folder)
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "spiece.model"))
    source_ids, target_ids = ([*pieces.encode(text), 1] for text in (ENGLISH[2], FRENCH[2]))
    target = pieces.encode_as_pieces(FRENCH[2])
    if design:  # Transformers 5 saves only this file.
        transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0).save_pretrained(folder)
        (folder / "spiece.model").unlink()
    assert_same_scores(model, folder, source_ids, target_ids, ([], ENGLISH[2]), target)


@pytest.mark.parametrize("stale", ["lm_head", "model.encoder.embed_tokens"])
def test_a_stale_copy_of_tied_embeddings_is_ignored(tmp_path, stale):
    folder = tmp_path / "marian"
    model = marian(folder, "zip")
    weights = model.state_dict()
    weights[f"{stale}.weight"] = torch.randn_like(weights[f"{stale}.weight"])
    torch.save(weights, folder / "pytorch_model.bin")
    tokenizer = transformers.MarianTokenizer.from_pretrained(folder)
    ids = tokenizer(ENGLISH[2], text_target=FRENCH[2])
    target = tokenizer.convert_ids_to_tokens(ids["labels"])[:-1]
    assert_same_scores(model, folder, ids["input_ids"], ids["labels"], ([], ENGLISH[2]), target)


def test_a_model_that_mistranslates_is_named_and_not_kept(tmp_path):
    marian(tmp_path / "untrained")
    with pytest.raises(ModelError, match=r"untrained.*mistranslates.*The dog drinks water"):
        Router(Store(tmp_path / "cache"), named=str(tmp_path / "untrained")).load(
            "en", "fr", speech=False
        )
    assert not list(tmp_path.rglob("model.bin"))


def test_the_probes_pass_a_real_model_and_catch_a_shifted_vocabulary(tmp_path):
    good = Store().prepare(named_model("t5-small"), partial(probes.convert_checked, ()))
    assert probes.mistranslation(TextModel("t5", good)) is None
    bad = shutil.copytree(good, tmp_path / "bad")
    tokens = json.loads((bad / "shared_vocabulary.json").read_bytes())
    tokens[500:] = [*tokens[501:], tokens[500]]
    (bad / "shared_vocabulary.json").write_text(json.dumps(tokens))
    assert "The dog drinks water" in probes.mistranslation(TextModel("t5", bad))


def test_a_model_that_fails_only_as_int8_runs_in_floats(tmp_path, monkeypatch):
    marian(tmp_path / "opus")
    verdicts = iter(["a fault", None])  # No real model here is spoiled by int8.
    monkeypatch.setattr(probes, "mistranslation", lambda _: next(verdicts))
    probes.convert_checked((), tmp_path / "opus", tmp_path)
    assert ctranslate2.Translator(str(tmp_path)).compute_type == "float32"


def test_a_folder_serves_just_the_languages_that_it_declares(tmp_path, monkeypatch):
    monkeypatch.setattr(probes, "mistranslation", lambda _: None)  # Its weights are random.
    codes = [">>cmn<<", ">>cmn_Hans<<", ">>cmn_Hant<<", ">>cmn_Latn<<", ">>por<<", ">>pob<<"]
    marian(tmp_path / "opus", "legacy", codes=codes, target="mul")
    router = Router(Store(tmp_path / "cache", offline=True), named=str(tmp_path / "opus"))
    assert router.load("en", "zh-TW", speech=False) == "opus"
    assert router.targets("en", speech=False) == ["en", "pt", "zh"]
    with pytest.raises(UnsupportedError, match=r"does not translate English into French.*en to zh"):
        router.check("en", "fr", speech=False)
    [cached] = (tmp_path / "cache" / "translator").glob("*/model.bin")
    asked = {to: p.tokens[0] for (_, to), p in TextModel("opus", cached.parent).prompts.items()}
    assert (asked["zh"], asked["zh-Hant"], asked["pt-BR"]) == (codes[1], codes[2], codes[5])
    # Random weights write nonsense in Latin letters, which must not pass for Chinese.
    [answer] = router.translate(
        [Utterance(Sentence(plain_line(" ".join(ENGLISH * 9), "en")))], "zh"
    )
    assert answer.flags


def test_tensors_that_share_a_storage_keep_their_offsets_and_strides(tmp_path):
    whole = torch.arange(24.0).reshape(4, 6).half()
    torch.save({"corner": whole[1:, 2:].T, "whole": whole}, tmp_path / "pytorch_model.bin")
    np.testing.assert_array_equal(Checkpoint(tmp_path)["corner"], whole[1:, 2:].T)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_that_holds_code_is_refused_and_nothing_runs(tmp_path, zipped):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"w": Call()}, tmp_path / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ModelError, match="mkdir, which is not a tensor"):
        Checkpoint(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("layout", ["legacy", "zip", "safetensors"])
def test_a_cut_off_checkpoint_is_named(tmp_path, layout):
    marian(tmp_path / "opus", layout)
    [path] = [p for p in (tmp_path / "opus").iterdir() if p.suffix in (".bin", ".safetensors")]
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(ModelError, match=path.name):
        Checkpoint(tmp_path / "opus")


@pytest.mark.parametrize(
    ("capitals", "usual"),
    [
        ("THE WEATHER WILL BE COLD TOMORROW.", "The weather will be cold tomorrow."),
        ("I'M SURE JOHN DOESN'T LIVE IN PARIS!", "I'm sure John doesn't live in Paris!"),
        ("MR. SMITH WORKS FOR THE FBI. STOP HIM.", "Mr. Smith works for the FBI. Stop him."),
        ("It is FORBIDDEN, so DO NOT OPEN it.", "It is forbidden, so do not open it."),
    ],
)
def test_capitals_are_translated_as_the_usual_case_is(capitals, usual):
    texts = [Utterance(Sentence(plain_line(text, "en"))) for text in (capitals, usual)]
    first, second = Router(Store(), named="t5-small").translate(texts, "fr")
    assert first == second


def test_acronyms_among_lower_case_text_stay():
    text = "The WHO, UN, US and IT staff study AIDS."
    assert truecase(text, str.split) == text
