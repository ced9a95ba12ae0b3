"""Downloads SmolLM2-135M-Instruct, and writes it for llama.cpp with 8-bit weights, beside its tokenizer.

Usage: python make_model.py FOLDER. It needs `pip install gguf safetensors huggingface_hub`, and no PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0


def describe(writer: gguf.GGUFWriter, config: dict) -> None:
    setters = {
        "num_hidden_layers": writer.add_block_count,
        "max_position_embeddings": writer.add_context_length,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rope_theta": writer.add_rope_freq_base,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
    }
    for key, setter in setters.items():
        setter(config[key])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def add_vocabulary(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))
    numbers = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


def pair_rows(weights: np.ndarray, head_size: int) -> np.ndarray:
    """The hub's models rotate each row of a head with the one half a head away, and llama.cpp with its neighbour."""
    half = head_size // 2
    order = []
    for head in range(0, len(weights), head_size):
        for row in range(head, head + half):
            order += [row, row + half]
    return weights[order]


def add_weights(writer: gguf.GGUFWriter, source: Path, config: dict) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in safetensors.deserialize((source / "model.safetensors").read_bytes()):
        data = np.frombuffer(stored["data"], np.uint8)
        weights = gguf.dequantize(data, gguf.GGMLQuantizationType[stored["dtype"]]).reshape(stored["shape"])
        if "q_proj" in name or "k_proj" in name:
            weights = pair_rows(weights, config["hidden_size"] // config["num_attention_heads"])
        new_name = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(new_name, weights)
        else:
            writer.add_tensor(new_name, gguf.quantize(weights, EIGHT_BITS), raw_dtype=EIGHT_BITS)


def main(folder: Path) -> None:
    source = folder / MODEL
    snapshot_download(MODEL, local_dir=source, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    unfinished = folder / "unfinished.gguf"
    writer = gguf.GGUFWriter(unfinished, "llama")
    describe(writer, config)
    add_vocabulary(writer, source)
    add_weights(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(folder / "smollm2-135m.gguf")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
