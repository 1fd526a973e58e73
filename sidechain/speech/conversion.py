"""Converts Whisper's published weights for CTranslate2. Its own converter would need PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file
from tokenizers import Tokenizer

Weights = dict[str, Any]


def convert(source: Path, target: Path) -> None:
    """From a folder in the Transformers layout into an empty one, with 8-bit weights."""
    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") != "whisper":
        raise ValueError(f"its type is {config.get('model_type')!r}, not Whisper")
    generation = json.loads((source / "generation_config.json").read_bytes())
    weights: Weights = {}
    for file in sorted(source.glob("model*.safetensors")):
        weights |= load_file(file)
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)

    for name in ("conv1", "conv2"):
        _stack(getattr(spec.encoder, name), weights, f"model.encoder.{name}")
    for side, name in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
        side.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
        _norm(side.layer_norm, weights, f"{name}.layer_norm")
        for number, layer in enumerate(side.layer):
            _layer(layer, weights, f"{name}.layers.{number}")
    spec.decoder.embeddings.weight = weights["model.decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = weights.get("proj_out.weight", spec.decoder.embeddings.weight)
    weights.clear()

    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    # Older tokenizers leave out the tokens for times.
    spec.register_vocabulary(tokens + [f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - len(tokens))])
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    upper_heads = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    spec.config.alignment_heads = generation.get("alignment_heads") or upper_heads
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(source / name, target / name)


def _layer(layer: Any, weights: Weights, name: str) -> None:
    attentions = [(layer.self_attention, "self_attn", ["q k v", "out"])]
    if f"{name}.encoder_attn.q_proj.weight" in weights:
        attentions.append((layer.attention, "encoder_attn", ["q", "k v", "out"]))
    for attention, kind, groups in attentions:
        _norm(attention.layer_norm, weights, f"{name}.{kind}_layer_norm")
        for linear, group in zip(attention.linear, groups, strict=True):
            _stack(linear, weights, *(f"{name}.{kind}.{each}_proj" for each in group.split()))
    _norm(layer.ffn.layer_norm, weights, f"{name}.final_layer_norm")
    _stack(layer.ffn.linear_0, weights, f"{name}.fc1")
    _stack(layer.ffn.linear_1, weights, f"{name}.fc2")


def _stack(spec: Any, weights: Weights, *names: str) -> None:
    matrices = [weights.pop(f"{name}.weight") for name in names]
    spec.weight = np.concatenate(matrices)
    no_bias = np.zeros(len(matrices[0]), spec.weight.dtype)  # the keys have none
    spec.bias = np.concatenate([weights.get(f"{name}.bias", no_bias) for name in names])


def _norm(spec: Any, weights: Weights, name: str) -> None:
    spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]
