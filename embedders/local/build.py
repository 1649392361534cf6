"""Converts a published model to the files in `recipe`. `cache` runs this as a child process."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np
import onnx
from sentencepiece import SentencePieceProcessor

from hipocampo import ConfigError, Progress, Unavailable
from hipocampo.embedders.local import recipe
from hipocampo.embedders.local.encoder import Encoder
from hipocampo.embedders.local.faster import write_faster_graph
from hipocampo.embedders.local.graph import encoder_graph
from hipocampo.embedders.local.options import Pooling
from hipocampo.embedders.local.source import ModelFiles, Source
from hipocampo.embedders.local.weights import Array, Weights, first_position, why_not_bert

_WEIGHTS = "model.safetensors"
_TOKENIZER_CONFIG = "tokenizer_config.json"
_EXPORTS = ["onnx/model.onnx", "model.onnx"]
_XLM_R_PIECES = 250_000
# Attention needs O(length²) memory, and stored passages are shorter than this anyway.
_MAX_TOKENS = 512

_POOLING_FLAGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
# These families give their prefixes only in their model cards.
_CARD_PREFIXES = {
    r"\be5-(small|base|large)(?!.*instruct)": {"query": "query: ", "passage": "passage: "},
    r"\bbge-(small|base|large)-en": {
        "query": "Represent this sentence for searching relevant passages: "
    },
    r"\bnomic-embed-text": {"query": "search_query: ", "passage": "search_document: "},
}

Head = tuple[Array, Array, str]


def build(source: Source, files: ModelFiles, target: Path, progress: Progress) -> None:
    """Write the model to `target`. An unsupported one is refused before its weights are read."""
    config = files.json("config.json")
    if not config:
        raise source.unsupported("it has no config.json")
    obstacle = why_not_bert(config) or (None if _WEIGHTS in files else f"it has no {_WEIGHTS}")
    export = next((name for name in _EXPORTS if name in files), None)
    if obstacle and not export:
        raise source.unsupported(f"{obstacle}, and it has no ONNX export ({_EXPORTS[0]})")
    classifies = any("SequenceClassification" in name for name in config.get("architectures", []))
    if source.task == "embed" and classifies:
        raise source.unsupported("it is a classifier or reranker, not a sentence embedder")
    if source.task == "rerank" and not (classifies and len(config.get("id2label", [])) == 1):
        raise source.unsupported("it is not a cross-encoder with one score")
    pooling, heads = _modules(source, files) if source.task == "embed" else ("cls", [])
    _copy_tokenizer(source, files, target)

    arrays: dict[str, Any] = {}
    if obstacle and export:
        _copy_export(files, export, target)
    else:
        weights = Weights(files.path(_WEIGHTS), config)
        progress(f"Preparing {source.model}")
        weights.write_words(target / recipe.WORDS)
        onnx.save(encoder_graph(weights, config, pooling == "cls"), target / recipe.GRAPH)
        arrays = weights.input_tables()
        if classifies:
            heads = weights.classifier()
    for number, (weight, bias, _) in enumerate(heads):
        arrays |= {f"weight{number}": weight, f"bias{number}": bias}
    np.savez(target / recipe.ARRAYS, **arrays)

    sentence = files.json("sentence_bert_config.json")
    positions = config.get("max_position_embeddings", _MAX_TOKENS) - first_position(config)
    stated = sentence.get("max_seq_length") or files.json(_TOKENIZER_CONFIG).get("model_max_length")
    made = recipe.Recipe(
        max_tokens=min(stated or _MAX_TOKENS, positions, _MAX_TOKENS),
        lower_case=sentence.get("do_lower_case", False),
        pooling=pooling,
        prefixes=_prefixes(source, files),
        heads=[activation for _, _, activation in heads],
    )
    (target / recipe.RECIPE).write_text(json.dumps(asdict(made)))
    Encoder(target, threads=1)  # This runs the model once, so a broken one is refused here.


def _modules(source: Source, files: ModelFiles) -> tuple[Pooling, list[Head]]:
    """The pooling and dense layers that sentence-transformers would apply."""
    pooling, heads = source.pooling, []
    for module in files.json("modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            pooling = pooling or _pooling(source, files.json(f"{module['path']}/config.json"))
        elif kind == "Dense":
            heads.append(_dense(source, files, module["path"]))
        elif kind not in ("Transformer", "Normalize"):
            raise source.unsupported(f"it has a {kind} module")
    # A bare export states no pooling. Of the common families, only BGE does not use the mean.
    return pooling or ("cls" if "bge-" in Path(source.model).name else "mean"), heads


def _pooling(source: Source, config: dict[str, Any]) -> Pooling:
    flags = [
        name.removeprefix("pooling_mode_")
        for name, chosen in config.items()
        if name.startswith("pooling_mode_") and chosen
    ]
    mode: Any = config.get("pooling_mode") or "+".join(_POOLING_FLAGS.get(f, f) for f in flags)
    if mode not in get_args(Pooling):
        raise source.unsupported(f"its pooling is {mode or 'not stated'}")
    if mode != "cls" and not config.get("include_prompt", True):
        raise source.unsupported("its pooling leaves out the prompt")
    pooling: Pooling = mode
    return pooling


def _dense(source: Source, files: ModelFiles, folder: str) -> Head:
    config = files.json(f"{folder}/config.json")
    activation = config["activation_function"].rpartition(".")[2]
    if activation not in ("Tanh", "Identity") or f"{folder}/{_WEIGHTS}" not in files:
        raise source.unsupported(f"its layer {folder} is not Tanh or Identity in safetensors")
    weights = Weights(files.path(f"{folder}/{_WEIGHTS}"), {})
    weight = weights["linear.weight"]
    bias = weights["linear.bias"] if config["bias"] else np.zeros(len(weight), np.float32)
    return weight, bias, activation


def _prefixes(source: Source, files: ModelFiles) -> dict[str, str]:
    config = files.json("config_sentence_transformers.json")
    prompts = {name: text for name, text in config.get("prompts", {}).items() if text}
    name = Path(source.model).name.lower()
    prompts = prompts or next((p for f, p in _CARD_PREFIXES.items() if re.search(f, name)), {})
    default = prompts.get(config.get("default_prompt_name"), "")
    passage = next((prompts[n] for n in ("document", "passage", "corpus") if n in prompts), default)
    return {"query": prompts.get("query", default), "passage": passage}


def _copy_tokenizer(source: Source, files: ModelFiles, target: Path) -> None:
    # XLM-R's vocabulary takes a fifth of the memory in sentencepiece that it does in tokenizers.
    name = recipe.TOKENIZER
    if recipe.SENTENCEPIECE in files:
        pieces = SentencePieceProcessor(model_file=str(files.path(recipe.SENTENCEPIECE)))
        if pieces.get_piece_size() == _XLM_R_PIECES:
            name = recipe.SENTENCEPIECE
    if name not in files:
        raise source.unsupported(f"it has no {name}")
    shutil.copyfile(files.path(name), target / name)


def _copy_export(files: ModelFiles, export: str, target: Path) -> None:
    for name in (export, f"{export}_data", f"{export}.data"):
        if name in files:
            shutil.copyfile(files.path(name), target / Path(name).name)


def _send_to_parent(*message: object) -> None:
    # A single write keeps the line whole, since a download's thread also writes.
    os.write(sys.stdout.fileno(), f"{json.dumps(message)}\n".encode())


def _progress(step: str, done: int = 0, total: int | None = None) -> None:
    _send_to_parent("progress", step, done, total)


def _end_with_parent() -> None:
    """Exit when the parent does, because the parent holds the lock on the files being written."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _build_from(source: Source, downloads: Path, target: Path) -> None:
    if source.folder:
        build(source, ModelFiles(source.folder), target, _progress)
        return
    from hipocampo.embedders.local.hub import HubFiles

    files = HubFiles(source, downloads, _progress)
    try:
        build(source, files, target, _progress)
    except (Unavailable, MemoryError):
        raise
    except Exception:  # A copy from the user's Hugging Face cache may be damaged.
        if not files.replace_damaged():
            raise
        build(source, files, target, _progress)
    (target / recipe.COMMIT).write_text(files.commit, "ascii")


def main(described: str, job: str, origin: str, target: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    source = Source(**json.loads(described))
    try:
        if job == "prepare":
            _build_from(source, Path(origin), Path(target))
        else:
            write_faster_graph(Path(origin), Path(target))
    except ConfigError as error:
        _send_to_parent("refused", str(error))
    except Unavailable as error:
        _send_to_parent("unavailable", str(error))
    except (OSError, MemoryError) as error:
        cause = str(error) or "there is not enough memory"
        _send_to_parent("unavailable", f"Cannot prepare the model {source.model}: {cause}")
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        _send_to_parent("refused", str(source.unsupported(f"its files cannot be used ({cause})")))


if __name__ == "__main__":
    main(*sys.argv[1:])
