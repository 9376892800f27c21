import hashlib
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from indexer.errors import ModelError
from indexer.meaning import conversion
from indexer.meaning.conversion import convert
from indexer.meaning.encoder import Encoder
from tests.models import WORDS, agreement, edit_json, random_weights, write_json, write_model

TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 8)).astype(np.float32)


@pytest.fixture
def folder(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def write_onnx(folder, inputs=("input_ids", "attention_mask"), pooled=False, **saving):
    """In place of the safetensors, a graph that looks its tokens up in TABLE."""
    nodes = [helper.make_node("Gather", ["table", inputs[0]], ["rows"])]
    nodes.append(helper.make_node("ReduceMean", ["rows"], ["mean"], axes=[1], keepdims=0))
    given = [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"]) for name in inputs]
    output = helper.make_tensor_value_info("mean" if pooled else "rows", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "lookup", given, [output], [numpy_helper.from_array(TABLE, "table")])
    (folder / "onnx").mkdir()
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / "onnx/model.onnx", **saving)
    edit_json(folder / "config.json", model_type="another")


def test_an_onnx_file_is_run_as_it_is(folder, tmp_path):
    write_onnx(folder)
    (folder / "modules.json").unlink()  # which means mean pooling
    write_json(folder / "1_Pooling/config.json", {"pooling_mode": "cls"})
    encoder = Encoder.open(convert(folder, tmp_path))
    assert encoder.file["graph"].tobytes() == (folder / "onnx/model.onnx").read_bytes()
    assert agreement(encoder.embed_query("tea"), TABLE[2:5].mean(0)) > 0.9999


def test_the_identity_follows_the_files_and_the_recipe_but_not_the_place(folder, tiny_encoder, tmp_path, monkeypatch):
    def identity():
        return Encoder.open(convert(folder, tmp_path)).identity

    (folder / "README.md").write_text("Read me.")
    assert identity() == tiny_encoder.identity
    for name, digest in tiny_encoder.files.items():
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == digest
    seen = {identity()}
    for name in "config.json", "tokenizer.json", "1_Pooling/config.json", "config_sentence_transformers.json":
        (folder / name).write_text(((folder / name).read_text() if (folder / name).exists() else "{}") + " ")
        seen.add(identity())
    write_model(folder, "bert", random_weights("bert"), 1)
    seen.add(identity())
    monkeypatch.setattr(conversion, "RECIPE", 0)
    assert len(seen | {identity()}) == 7


def test_two_at_once_convert_once_and_a_damaged_file_is_made_again(folder, tmp_path, monkeypatch):
    write, hold, writes, both = conversion._write, conversion.hold, [], threading.Barrier(2, timeout=60)
    monkeypatch.setattr(conversion, "_write", lambda *given: (writes.append(1), write(*given)))
    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(conversion, "hold", lambda *given, **named: (both.wait(), hold(*given, **named))[1])
        (path,) = set(pool.map(convert, [folder] * 2, [tmp_path] * 2))
    assert (convert(folder, tmp_path), len(writes)) == (path, 1)
    sound = path.read_bytes()
    path.write_bytes(sound[:70_000] + b"damage" + sound[70_006:])
    assert convert(folder, tmp_path).read_bytes() == sound


def test_a_killed_conversion_leaves_no_model_and_in_the_end_no_debris(folder, tmp_path):
    program = (
        "import os, pathlib, sys; from indexer.meaning.conversion import convert;"
        "os.fsync = lambda file: (os.ftruncate(file, 999), os.kill(os.getpid(), 9));"
        "convert(*map(pathlib.Path, sys.argv[1:]))"
    )
    home = tmp_path / "home"
    assert subprocess.run([sys.executable, "-c", program, folder, home]).returncode == -9
    assert not list(home.glob("*.model"))
    path = convert(folder, home)
    assert {each for each in home.iterdir() if each.suffix != ".lock"} == {path}


def setting(name, **changes):
    return lambda folder: edit_json(folder / name, **changes)


def content(name, text):
    return lambda folder: (folder / name).write_text(text)


def without(name):
    return lambda folder: (folder / name).unlink()


def modules(*types):
    return lambda folder: write_json(folder / "modules.json", [{"type": each, "path": ""} for each in types])


def weight(name, change):
    def write(folder):
        weights = random_weights("bert")
        write_model(folder, "bert", weights | {name: change(weights[name])})

    return write


REFUSALS = {
    "no such folder": shutil.rmtree,
    "no config.json": without("config.json"),
    "no tokenizer.json": without("tokenizer.json"),
    "no 1_Pooling": without("1_Pooling/config.json"),
    "neither model.safetensors": lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"),
    "its type 'mpnet' is none of bert": setting("config.json", model_type="mpnet"),
    "code of its own": setting("config.json", auto_map={"AutoModel": "modeling.Model"}),
    "relative_key": setting("config.json", position_embedding_type="relative_key"),
    "activation 'mish'": setting("config.json", hidden_act="mish"),
    "lacks encoder.layer.1": setting("config.json", num_hidden_layers=2),
    "lack the setting 'hidden_size'|lack the setting 'num": content("config.json", '{"model_type": "bert"}'),
    "pooling is 'max and mean'": setting("1_Pooling/config.json", pooling_mode_max_tokens=True),
    "by 'manhattan'": setting("config_sentence_transformers.json", similarity_fn_name="manhattan"),
    "maximum length": setting("sentence_bert_config.json", max_seq_length=2),
    "Dense": modules(*(f"sentence_transformers.models.{name}" for name in ("Transformer", "Pooling", "Dense"))),
    "modeling.Transformer": modules("modeling.Transformer", "sentence_transformers.models.Pooling"),
    "at the top": modules("sentence_transformers.models.Transformer", "sentence_transformers.models.Pooling"),
    "config.json is not valid JSON": content("config.json", "{"),
    "wrong kind": content("modules.json", "{}"),
    "header": content("model.safetensors", "version https://git-lfs.github.com/spec/v1"),
    "more tokens": weight("embeddings.word_embeddings.weight", lambda table: table[:-1]),
    "not numbers": weight("embeddings.LayerNorm.bias", lambda bias: bias * np.nan),
    "other files": lambda folder: write_onnx(folder, save_as_external_data=True, size_threshold=0),
    "pixels": lambda folder: write_onnx(folder, ["input_ids", "pixels"]),
    "a vector for each token": lambda folder: write_onnx(folder, pooled=True),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_what_cannot_be_run_faithfully_is_refused(folder, tmp_path, reason):
    (folder / "modeling.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    REFUSALS[reason](folder)
    with pytest.raises(ModelError, match=f"cannot be used: .*({reason}).*searchbot.toml"):
        convert(folder, tmp_path / "home")
    assert {path.name for path in tmp_path.glob("home/*")} <= {"conversion.lock"}
    assert not (tmp_path / "ran").exists()
