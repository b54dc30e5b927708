"""Tiny random transformers with a vocabulary of their own, and a recipe that trains on them."""

import json
import string

import torch
from transformers import MPNetConfig, MPNetForMaskedLM, MPNetTokenizer

from lmgc_hf.training.recipe import load_recipe

WORDS = """the cook pilot clerk farmer we they left early stayed home opened door closed shop sold boat waited
because if said that and who was new it rained""".split()  # noqa: SIM905


def tiny_tokenizer():
    characters = [*string.ascii_lowercase, *string.digits]
    tokens = [
        *("<s>", "<pad>", "</s>", "<unk>", "[UNK]", "[SEP]"),
        *(f"[unused{number}]" for number in range(140)),
        *string.punctuation,
        *characters,
        *(f"##{character}" for character in characters),
        *WORDS,
        "<mask>",
    ]
    return MPNetTokenizer(vocab={token: index for index, token in enumerate(tokens)})


def write_tiny_mpnet(folder, layers=2, positions=514):
    """A stock ``MPNetForMaskedLM`` checkpoint."""
    torch.manual_seed(0)
    tokenizer = tiny_tokenizer()
    config = MPNetConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=positions,
        initializer_range=0.1,
    )
    MPNetForMaskedLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def tiny_overrides(backbone):
    """What turns the smoke recipe into one that learns the invented corpora in seconds."""
    overrides = {"precision": "fp32", "threads": "1", "base.word_size": "32", "base.head_size": "32"}
    for part, epochs in (("base", 20), ("segmentation_reranker", 2), ("tree_reranker", 2)):
        settings = {
            "backbone": backbone,
            "revision": "null",
            "layers": 1,
            "epochs": epochs,
            "batch_tokens": 128,
        }
        overrides |= {f"{part}.{name}": str(value) for name, value in settings.items()}
    return overrides | {"base.head_learning_rate": "1e-2", "base.learning_rate": "3e-3"}


def tiny_recipe(backbone, **overrides):
    return load_recipe("smoke", tiny_overrides(backbone) | overrides)


def calibrate(folder):
    """A tiny model makes too few mistakes to be calibrated, so it is given weights for its scores."""
    for path, weights in ((folder, [-0.6, 0.2, 0.2, 1.0, 0.9]), (folder / "linker", [-0.5, 0.4, 0.3, -0.1])):
        config = json.loads((path / "config.json").read_text())
        config["calibration"] = {"fine": weights, "coarse": [weights[0] + 0.1, *weights[1:]]}
        (path / "config.json").write_text(json.dumps(config, indent=2))
