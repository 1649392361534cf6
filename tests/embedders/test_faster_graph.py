"""The faster graph gives the prepared one's vectors, and a model works without it."""

import shutil

import numpy as np
import onnx
import pytest
from embedder_models import CACHE, REFERENCE, TEXTS, default_embedder, lowest_cosine, real_vectors

from hipocampo import no_progress
from hipocampo.embedders.local import LocalOptions, cache, faster
from hipocampo.embedders.local.build import build
from hipocampo.embedders.local.encoder import Encoder
from hipocampo.embedders.local.recipe import FASTER, GRAPH
from hipocampo.embedders.local.source import ModelFiles, Source

DEFAULT = Source.of(LocalOptions(), "embed")


def vectors(encoder):
    rows = encoder.run([encoder.tokenizer.single(text) for text in TEXTS])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def prepare(name, folder):
    source = Source.of(LocalOptions(model=str(REFERENCE / name)), "embed")
    (folder / "made").mkdir()
    build(source, ModelFiles(source.folder), folder, no_progress)
    return source


def test_the_default_model_runs_it_and_stays_comparable_with_stored_vectors():
    found, folder = real_vectors(TEXTS), DEFAULT.prepared_in(CACHE / "models")
    assert 0.9995 < lowest_cosine(found, vectors(Encoder(folder, 1))) < 0.99999


def test_a_short_text_is_not_rounded():
    text, encoder = "precio del oro", Encoder(DEFAULT.prepared_in(CACHE / "models"), 1)
    found, row = real_vectors([text]), encoder.run([encoder.tokenizer.single(text)])
    assert lowest_cosine(found, row / np.linalg.norm(row)) > 0.99999


def test_a_text_has_the_same_vector_in_any_batch():
    texts = [f"The port is {number}. " * length for length in (1, 8) for number in range(2, 9)]
    alone = np.concatenate([real_vectors([text]) for text in texts])
    assert lowest_cosine(real_vectors(texts), alone) > 0.9999


def test_no_sum_overflows_on_processors_that_add_pairs_in_sixteen_bits():
    default_embedder().load()
    graph = onnx.load(DEFAULT.prepared_in(CACHE / "models") / FASTER / GRAPH).graph
    weights = [each for each in graph.initializer if each.data_type == onnx.TensorProto.INT8]
    sizes = [np.abs(onnx.numpy_helper.to_array(each).astype(int)) for each in weights]
    assert len(sizes) == 36
    assert 255 * max((each[::2] + each[1::2]).max() for each in sizes) < 2**15


@pytest.mark.parametrize("name", ["tiny-bert", "tiny-distilbert", "tiny-mpnet", "tiny-roberta"])
def test_every_architecture_can_be_rewritten(name, tmp_path, monkeypatch):
    prepare(name, tmp_path)
    monkeypatch.setattr(faster, "_LARGEST_DRIFT", 0.2)
    faster.write_faster_graph(tmp_path, tmp_path / "made")
    found = vectors(Encoder(tmp_path, 1, tmp_path / "made" / GRAPH))
    assert lowest_cosine(found, vectors(Encoder(tmp_path, 1))) > 0.999


def test_a_graph_whose_vectors_drift_is_not_kept(tmp_path, monkeypatch):
    prepare("tiny-bert", tmp_path)
    monkeypatch.setattr(faster, "_LARGEST_DRIFT", 1e-4)
    faster.write_faster_graph(tmp_path, tmp_path / "made")
    assert list((tmp_path / "made").iterdir()) == []


def test_a_cache_that_takes_no_faster_graph_still_serves(tmp_path, monkeypatch):
    source = prepare("tiny-bert", tmp_path)
    monkeypatch.setattr(cache, "_WORTH_SPEEDING_UP", 0)
    (blocker := tmp_path / f"{FASTER}.building").write_text("")  # Root ignores permissions.
    assert cache.fastest_graph(source, tmp_path, no_progress) == tmp_path / GRAPH
    blocker.unlink()
    (tmp_path / FASTER).mkdir()
    shutil.copy(tmp_path / "recipe.json", tmp_path / FASTER / GRAPH)  # a damaged copy
    assert Encoder(tmp_path, 1, cache.fastest_graph(source, tmp_path, no_progress))
    assert (tmp_path / FASTER / "checksums.json").exists()
