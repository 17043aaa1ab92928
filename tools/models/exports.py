"""Pretrained models from Hugging Face, written as ONNX by either of PyTorch's exporters with their sizes left symbolic.
Only a model that is not yet in the folder needs this module, and so PyTorch."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

OPSET = 18


@dataclass(frozen=True)
class Input:
    """The exporter traces a tensor of ones. Its sizes must be over 1 where they are symbolic."""

    shape: tuple[int, ...]
    symbols: dict[int, str]
    dtype: Any = torch.float32


@dataclass(frozen=True)
class Network:
    weights: Any  # the torch.nn.Module that `forward` uses
    forward: Callable[..., tuple[Any, ...]]
    inputs: dict[str, Input]
    outputs: list[str]


def pretrained(kind: Any, repository: str) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return kind.from_pretrained(repository)


def tokens(length: int, symbol: str = "length") -> Input:
    return Input((2, length), {0: "batch", 1: symbol}, torch.int64)


def images(any_size: bool) -> dict[str, Input]:
    return {"pixel_values": Input((2, 3, 224, 224), {0: "batch"} | ({2: "height", 3: "width"} if any_size else {}))}


def text_classifier(repository: str) -> Network:
    model = pretrained(transformers.AutoModelForSequenceClassification, repository)
    inputs = {"input_ids": tokens(5), "attention_mask": tokens(5)}
    return Network(model, lambda ids, mask: (model(ids, attention_mask=mask).logits,), inputs, ["logits"])


def image_classifier(repository: str) -> Network:
    model = pretrained(transformers.AutoModelForImageClassification, repository)
    any_size = model.config.model_type == "resnet"
    return Network(model, lambda pixels: (model(pixels).logits,), images(any_size), ["logits"])


def timm_resnet(repository: str) -> Network:
    """A ResNet of basic blocks. Spelling it here saves installing timm and torchvision."""
    f = torch.nn.functional
    tensors = load_file(hf_hub_download(repository, "model.safetensors"))
    holder = torch.nn.Module()
    for name, tensor in tensors.items():
        holder.register_buffer(name.replace(".", "_"), tensor)

    def weight(name: str) -> Any:
        return getattr(holder, name)

    def convolve(x: Any, filters: str, norm: str, stride: int) -> Any:
        x = f.conv2d(x, weight(f"{filters}_weight"), stride=stride, padding=widths[f"{filters}_weight"] // 2)
        return f.batch_norm(
            x, *(weight(f"{norm}_{part}") for part in ("running_mean", "running_var", "weight", "bias"))
        )

    def block(x: Any, name: str) -> Any:
        stride = 2 if f"{name}_downsample_0_weight" in widths else 1
        skip = convolve(x, f"{name}_downsample_0", f"{name}_downsample_1", 2) if stride == 2 else x
        x = f.relu(convolve(x, f"{name}_conv1", f"{name}_bn1", stride))
        return f.relu(convolve(x, f"{name}_conv2", f"{name}_bn2", 1) + skip)

    def forward(pixels: Any) -> tuple[Any]:
        x = f.max_pool2d(f.relu(convolve(pixels, "conv1", "bn1", 2)), 3, 2, 1)
        for name in blocks:
            x = block(x, name)
        return (f.linear(f.adaptive_avg_pool2d(x, 1).flatten(1), weight("fc_weight"), weight("fc_bias")),)

    widths = {name: tensor.shape[-1] for name, tensor in holder.named_buffers() if tensor.ndim == 4}
    blocks = sorted(name.removesuffix("_conv2_weight") for name in widths if "conv2" in name)
    return Network(holder, forward, images(any_size=True), ["logits"])


def language_model(repository: str) -> Network:
    """One model for the prompt and for each step: it takes the keys and values so far, and gives them extended."""
    model = pretrained(transformers.AutoModelForCausalLM, repository)
    config = model.config

    def forward(ids: Any, mask: Any, positions: Any, *past: Any) -> tuple[Any, ...]:
        cache = transformers.DynamicCache(list(zip(past[::2], past[1::2], strict=True)))
        logits = model(ids, past_key_values=cache, attention_mask=mask, position_ids=positions).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    parts = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]
    past = Input((2, config.n_head, 4, config.n_embd // config.n_head), {0: "batch", 2: "past"})
    inputs = {"input_ids": tokens(3), "attention_mask": tokens(7, "total"), "position_ids": tokens(3)}
    inputs |= {f"past.{part}": past for part in parts}
    return Network(model, forward, inputs, ["logits", *(f"present.{part}" for part in parts)])


def speech_encoder(repository: str) -> Network:
    model = pretrained(transformers.WhisperModel, repository).encoder
    features = Input((2, model.config.num_mel_bins, 2 * model.config.max_source_positions), {0: "batch"})
    return Network(model, lambda x: (model(x).last_hidden_state,), {"input_features": features}, ["encoded"])


def speech_decoder(repository: str) -> Network:
    model = pretrained(transformers.WhisperForConditionalGeneration, repository)

    def forward(ids: Any, encoded: Any) -> tuple[Any]:
        decoded = model.model.decoder(ids, torch.ones_like(ids), encoder_hidden_states=encoded, use_cache=False)
        return (model.proj_out(decoded.last_hidden_state),)

    inputs = {"input_ids": tokens(5), "encoded": Input((2, 7, model.config.d_model), {0: "batch", 1: "frames"})}
    return Network(model, forward, inputs, ["logits"])


def as_module(network: Network) -> Any:
    def forward(_: Any, *inputs: Any) -> tuple[Any, ...]:
        return network.forward(*inputs)

    module = type("Exported", (torch.nn.Module,), {"forward": forward})()
    module.weights = network.weights
    return module.eval()


def export(network: Network, dynamo: bool, path: Path) -> None:
    """TorchScript's exporter writes one file, and dynamo's puts the weights in a second, beside it."""
    examples = tuple(torch.ones(given.shape, dtype=given.dtype) for given in network.inputs.values())
    symbols = {name: given.symbols for name, given in network.inputs.items()}
    options = {"dynamic_shapes": (tuple(symbols.values()),)} if dynamo else {"dynamic_axes": symbols}
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            as_module(network),
            examples,
            str(path),
            input_names=list(network.inputs),
            output_names=network.outputs,
            opset_version=OPSET,
            dynamo=dynamo,
            verbose=False,
            **options,
        )
