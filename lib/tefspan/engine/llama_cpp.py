"""Serve a SmolLM2 model with llama.cpp on this machine: the benchmark's peer, and the server backend's check."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import requests
import torch

from tefspan.engine.backbone import Backbone


def write_gguf(backbone: Backbone, path: Path, kind: str) -> None:
    """`backbone` is not frozen. `kind` is llama.cpp's name for the matrices' precision: F32, BF16, Q8_0."""
    config, tokenizer, writer = backbone.config, backbone.tokenizer, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    ids, kinds = range(config.vocab_size), gguf.TokenType
    added = set(tokenizer.added_tokens_decoder)
    writer.add_token_list(tokenizer.convert_ids_to_tokens(ids))
    writer.add_token_types([kinds.CONTROL if token in added else kinds.NORMAL for token in ids])
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in backbone.model.named_parameters():
        array = weight.float().cpu().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp rotates neighbouring rows together
            halves = array.reshape(-1, 2, config.head_dim // 2, array.shape[1])
            array = halves.swapaxes(1, 2).reshape(array.shape)
        form = gguf.GGMLQuantizationType[kind if array.ndim == 2 else "F32"]
        writer.add_tensor(str(names.get_name(name, [".weight"])), gguf.quantize(array, form), raw_dtype=form)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def serving(backbone: Backbone, kind: str) -> Iterator[tuple[str, int]]:
    """Run `llama-server`, which must be on PATH, on localhost. Yields its address and process id."""
    with tempfile.TemporaryDirectory() as folder:
        write_gguf(backbone, Path(folder, "model.gguf"), kind)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        # One slot keeps the instruction. Its store of whole prompts is off, or a repeated run would be free.
        flags = f"--host 127.0.0.1 --port {port} -t {torch.get_num_threads()} -c 2048 -np 1 --cache-ram 0"
        command, url = ["llama-server", "-m", "model.gguf", *flags.split()], f"http://127.0.0.1:{port}"
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as server:
            try:
                _wait(url, server)
                yield url, server.pid
            finally:
                server.terminate()


def _wait(url: str, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        time.sleep(0.2)
        with suppress(requests.ConnectionError):
            if requests.get(f"{url}/health", timeout=5).ok:
                return
    raise RuntimeError("llama-server did not start.")
