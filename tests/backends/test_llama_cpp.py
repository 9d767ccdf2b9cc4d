"""Against a real llama.cpp server on loopback.

Its model is too small to translate well, so this tests the protocol, and that errors are flagged.
"""

import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import numpy as np
import pytest
from huggingface_hub import snapshot_download

from vivavoce import Pipeline
from vivavoce.backends.chat.client import ChatClient, RequestRefusedError
from vivavoce.document import Sentence
from vivavoce.models.checkpoint import Checkpoint
from vivavoce.text.marks import plain_line

gguf = pytest.importorskip("gguf")


def write_gguf(path):
    files = ["config.json", "tokenizer*.json", "model.safetensors"]
    folder = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files))
    config, tokenizer = (
        json.loads((folder / n).read_bytes()) for n in ("config.json", "tokenizer.json")
    )
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    tokens = sorted(ids := tokenizer["model"]["vocab"], key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    weights, names = Checkpoint(folder), gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, (_, stored) in names.mapping.items():
        if f"{name}.weight" in weights:
            values = weights[f"{name}.weight"]
            if name.endswith(("q_proj", "k_proj")):  # llama.cpp interleaves the rotary pairs.
                halves = values.reshape(-1, 2, config["hidden_size"] // heads // 2, values.shape[1])
                values = halves.swapaxes(1, 2).reshape(values.shape)
            writer.add_tensor(
                f"{stored}.weight", values.astype(np.float16) if values.ndim > 1 else values
            )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    program = shutil.which("llama-server") or pytest.skip("needs llama.cpp's llama-server")
    model = tmp_path_factory.mktemp("llama") / "smol.gguf"
    write_gguf(model)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = f"--host 127.0.0.1 --port {port} --ctx-size 768 --parallel 1 --threads 1".split()
    with subprocess.Popen([program, "--model", model, *arguments]) as server:
        try:
            while True:
                assert server.poll() is None
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_the_reply_follows_the_schema_and_an_overlong_request_is_refused(url):
    client = ChatClient(url)
    client.connect()
    ask = {"role": "user", "content": "Name two colours, as JSON."}
    assert json.loads(client.complete([ask], ["1", "2"], 40)).keys() == {"1", "2"}
    with pytest.raises(RequestRefusedError, match="context"):
        client.complete([ask] * 100, ["1"], 40)


def test_each_sentence_is_translated_or_flagged(url):
    key_words = {"Le chien est noir.": "dog", "Nous avons trois billets.": "three"}
    sentences = [Sentence(plain_line(text, "fr")) for text in key_words]
    document = Pipeline(to="en", translator=url).run(sentences, speak=False)
    assert document.models == {"translator": "chat model smol.gguf"}
    for sentence, word in zip(document.sentences, key_words.values(), strict=True):
        assert word in sentence.target.text or sentence.flags
