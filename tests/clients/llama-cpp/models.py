"""The models, as GGUF files in the current folder, where they are kept."""

import json
import pathlib

import gguf
import numpy as np
from support import FILES, output

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Those of Llama 2 with 7 billion weights.
LARGE = {"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32, "num_attention_heads": 32}
LARGE |= {"num_key_value_heads": 32, "max_position_embeddings": 4096, "rms_norm_eps": 1e-5, "rope_theta": 1e4}


def kept(name, make):
    path = pathlib.Path(f"{name}.gguf")
    if not path.exists():
        make("partial.gguf")
        pathlib.Path("partial.gguf").rename(path)
    return path


def small(kind):
    """A real model, in "f16" or as llama.cpp quantises it."""
    if kind == "f16":
        return kept("small-f16", convert)
    return kept(f"small-{kind}", lambda path: output(FILES / "bin/llama-quantize", small("f16"), path, kind))


def large(kind):
    """The shapes of a large model, with random weights of one type."""
    return kept(f"large-{kind}", lambda path: invent(path, gguf.GGMLQuantizationType[kind.upper()]))


def start(path, config):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    return writer


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def bfloat16_tensors(path):
    """Those of a safetensors file, in f32."""
    data = np.memmap(path, np.uint8, "r")
    body = 8 + int(data[:8].view(np.uint64)[0])
    for name, entry in json.loads(bytes(data[8:body])).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16", entry
            halves = data[body:][slice(*entry["data_offsets"])].view(np.uint16)
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def convert(path):
    """llama.cpp's own converter needs PyTorch."""
    from huggingface_hub import hf_hub_download

    def read(name):
        return json.loads(pathlib.Path(hf_hub_download(SMALL, name)).read_bytes())

    config, tokenizer = read("config.json"), read("tokenizer.json")
    writer, words = start(path, config), tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(words, key=words.get))
    kinds = [gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in range(len(words))]
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in bfloat16_tensors(hf_hub_download(SMALL, "model.safetensors")):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring pairs, where the original pairs the two halves of a head.
            tensor = tensor.reshape(-1, 2, head // 2, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        writer.add_tensor(names.get_name(name, [".weight"]), tensor.astype(np.float16) if tensor.ndim == 2 else tensor)
    finish(writer)


def invent(path, kind, words=32000):
    writer, width, inner = start(path, LARGE), LARGE["hidden_size"], LARGE["intermediate_size"]
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(words)
    random = np.random.default_rng(1)
    pool = gguf.quantize(random.standard_normal((words, width), np.float32) / 100, kind)

    def add(name, rows, columns):
        items = rows * columns * pool.shape[1] // width
        writer.add_tensor(f"{name}.weight", pool.ravel()[:items].reshape(rows, -1), raw_dtype=kind)

    layers = [f"blk.{layer}" for layer in range(LARGE["num_hidden_layers"])]
    shapes = {f"attn_{name}": (width, width) for name in ["q", "k", "v", "output"]}
    shapes |= {"ffn_gate": (inner, width), "ffn_up": (inner, width), "ffn_down": (width, inner)}
    for name in ["token_embd", "output"]:
        add(name, words, width)
    for layer in layers:
        for name, shape in shapes.items():
            add(f"{layer}.{name}", *shape)
    for name in ["output", *(f"{layer}.{part}" for layer in layers for part in ["attn", "ffn"])]:
        writer.add_tensor(f"{name}_norm.weight", np.ones(width, np.float32))
    finish(writer)
