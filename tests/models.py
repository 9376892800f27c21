"""Tiny sentence-transformers models, and a plain forward pass to hold the encoder to.

    folder = topic_model(tmp_path / "model")   # or the fixtures `tiny_model` and `tiny_encoder`

In the topic model, the words of one line of TOPICS lie near each other, and far from all others.
"""

import json
import math

import numpy as np
from safetensors.numpy import save_file

from indexer.meaning.vectors import quantize

TOPICS = [
    "tea oolong matcha brew infusion 茶 泡",
    "coffee espresso latte 咖 啡",
    "car automobile vehicle sedan 汽 车",
    "cat kitten feline 猫",
    "dog puppy hound 狗",
    "holiday vacation leave 假",
    "password passphrase credentials 密 码",
    "error failure fault bug 错 误",
    "money salary wage pay 钱 薪",
    "doctor physician clinic 医",
    "rain storm weather 雨",
    "search find lookup 搜 索",
]
WORDS = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *" ".join(TOPICS).split()]
WIDTH, HEADS, INNER, POSITIONS = 176, 4, 96, 258
MODULES = [("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize")]


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def edit_json(path, **changes):
    write_json(path, (json.loads(path.read_text()) if path.exists() else {}) | changes)


def tokenizer_spec(model, special, **more):
    """`special` maps the added tokens to their ids, and ends with the opening token and the closing one."""
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    *_, opening, closing = special.items()
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": number, "content": token, "special": True, **flags} for token, number in special.items()
        ],
        "post_processor": {"type": "BertProcessing", "cls": opening, "sep": closing},
        "model": model,
    } | more


def _shapes(kind, layers):
    if kind == "modernbert":
        yield "embeddings.tok_embeddings.weight", (len(WORDS), WIDTH)
        for name in "embeddings.norm", "final_norm":
            yield f"{name}.weight", (WIDTH,)
        for n in range(layers):
            for name in ("attn_norm", "mlp_norm")[not n :]:
                yield f"layers.{n}.{name}.weight", (WIDTH,)
            yield f"layers.{n}.attn.Wqkv.weight", (3 * WIDTH, WIDTH)
            yield f"layers.{n}.attn.Wo.weight", (WIDTH, WIDTH)
            yield f"layers.{n}.mlp.Wi.weight", (2 * INNER, WIDTH)
            yield f"layers.{n}.mlp.Wo.weight", (WIDTH, INNER)
        return
    for name, rows in ("word", len(WORDS)), ("position", POSITIONS), ("token_type", 2):
        yield f"embeddings.{name}_embeddings.weight", (rows, WIDTH)
    parts = {f"attention.{name}": (WIDTH, WIDTH) for name in ("self.query", "self.key", "self.value", "output.dense")}
    parts |= {"intermediate.dense": (INNER, WIDTH), "output.dense": (WIDTH, INNER)}
    parts |= {"attention.output.LayerNorm": (WIDTH,), "output.LayerNorm": (WIDTH,)}
    named = {f"encoder.layer.{n}.{name}": shape for n in range(layers) for name, shape in parts.items()}
    for name, shape in (named | {"embeddings.LayerNorm": (WIDTH,)}).items():
        yield f"{name}.weight", shape
        yield f"{name}.bias", shape[:1]


def random_weights(kind, layers=2):
    draw = np.random.default_rng(0)

    def values(name, shape):
        if len(shape) == 1:
            return draw.normal(name.endswith("weight"), 0.2, shape)
        return draw.normal(0, 1 if "embeddings" in name else 1.2 / math.sqrt(shape[1]), shape)

    return {name: values(name, shape).astype(np.float32) for name, shape in _shapes(kind, layers)}


def write_model(folder, kind, weights, layers=2):
    """With mean pooling, and a tokenizer that knows WORDS."""
    config = {"model_type": kind, "hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": layers}
    config |= {"intermediate_size": INNER, "vocab_size": len(WORDS), "max_position_embeddings": POSITIONS}
    config |= {"pad_token_id": 1}
    if kind == "modernbert":
        config |= {"local_attention": 4, "global_attn_every_n_layers": 2, "hidden_activation": "silu"}
        config |= {"global_rope_theta": 1000.0, "local_rope_theta": 10.0}
    write_json(folder / "config.json", config)
    modules = [{"path": path, "type": f"sentence_transformers.models.{name}"} for path, name in MODULES]
    write_json(folder / "modules.json", [{"idx": n, "name": str(n), **module} for n, module in enumerate(modules)])
    write_json(folder / "1_Pooling/config.json", {"word_embedding_dimension": WIDTH, "pooling_mode_mean_tokens": True})
    vocab = {word: number for number, word in enumerate(WORDS)}
    model = {"type": "WordPiece", "vocab": vocab, "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    normalizer = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True}
    normalizer["strip_accents"] = None
    spec = tokenizer_spec(model | {"max_input_chars_per_word": 100}, {word: vocab[word] for word in WORDS[:4]})
    write_json(
        folder / "tokenizer.json", spec | {"normalizer": normalizer, "pre_tokenizer": {"type": "BertPreTokenizer"}}
    )
    save_file(weights, folder / "model.safetensors")
    return folder


def topic_model(folder):
    """A text's vector is the sum of its known words'. Words of a topic have a cosine near 0.9, and others near 0.

    Unknown words count for nothing. A text with no known word has a vector of zeros, whose cosine to anything is 0.
    """
    weights = {name: np.zeros(shape, np.float32) for name, shape in _shapes("bert", 1)}
    for name in weights:
        weights[name] += name.endswith("LayerNorm.weight")
    table = weights["embeddings.word_embeddings.weight"]
    for number, topic in enumerate(TOPICS):
        for word in topic.split():
            row, own = table[WORDS.index(word)], WIDTH - 2 * WORDS.index(word)
            row[2 * number : 2 * number + 2] = 1, -1  # with a mean of 0, which layer normalization keeps
            row[own : own + 2] = 0.33, -0.33
    return write_model(folder, "bert", weights, 1)


def forward(kind, weights, ids):
    """Each token's vector, in double precision, for a model of `write_model` with two layers."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.weight"] + weights.get(f"{name}.bias", 0)

    def attend(query, key, value, theta=None, reach=POSITIONS):
        places, size = np.arange(len(ids)), WIDTH // HEADS
        query, key, value = (x.reshape(-1, HEADS, size).transpose(1, 0, 2) for x in (query, key, value))
        if theta:  # The two halves of a head are the real and imaginary parts of numbers that turn with the position.
            turns = np.exp(1j * places[:, None] / theta ** (np.arange(size // 2) * 2 / size))
            query, key = ((x[..., : size // 2] + 1j * x[..., size // 2 :]) * turns for x in (query, key))
        shares = np.exp((query @ key.conj().transpose(0, 2, 1)).real / math.sqrt(size))
        shares *= abs(places - places[:, None]) <= reach
        return (shares / shares.sum(2, keepdims=True) @ value).transpose(1, 0, 2).reshape(-1, WIDTH)

    if kind == "modernbert":
        x = norm(weights["embeddings.tok_embeddings.weight"][ids].astype(float), "embeddings.norm")
        for n, how in enumerate([(1000,), (10, 2)]):
            y = linear(norm(x, f"layers.{n}.attn_norm") if n else x, f"layers.{n}.attn.Wqkv")
            x = x + linear(attend(*np.split(y, 3, 1), *how), f"layers.{n}.attn.Wo")
            y, gate = np.split(linear(norm(x, f"layers.{n}.mlp_norm"), f"layers.{n}.mlp.Wi"), 2, 1)
            x = x + linear(y / (1 + np.exp(-y)) * gate, f"layers.{n}.mlp.Wo")
        return norm(x, "final_norm")
    places = np.arange(len(ids)) + 2 * (kind == "xlm-roberta")
    rows = {"word": ids, "position": places, "token_type": 0}
    x = sum(weights[f"embeddings.{name}_embeddings.weight"][at].astype(float) for name, at in rows.items())
    x = norm(x, "embeddings.LayerNorm")
    for layer in "encoder.layer.0", "encoder.layer.1":
        y = attend(*(linear(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")))
        x = norm(x + linear(y, f"{layer}.attention.output.dense"), f"{layer}.attention.output.LayerNorm")
        y = linear(x, f"{layer}.intermediate.dense")
        y = y * (1 + np.vectorize(math.erf)(y / math.sqrt(2))) / 2
        x = norm(x + linear(y, f"{layer}.output.dense"), f"{layer}.output.LayerNorm")
    return x


def agreement(codes, vector):
    """The cosine of an encoder's codes to a reference's vector."""
    return cosine(codes, quantize(np.asarray(vector)))


def cosine(one, other):
    one, other = np.asarray(one, float), np.asarray(other, float)
    return one @ other / math.sqrt((one @ one) * (other @ other))
