"""A recipe: every setting of a training run, read from YAML, with overrides from the command line."""

from __future__ import annotations

import difflib
import types
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import yaml

from lmgc_hf.errors import FormatError
from lmgc_hf.text_files import read_text

RECIPE_FOLDER = Path(__file__).parent.parent / "recipes"


@dataclass(frozen=True)
class TrainingSettings:
    """A pretrained transformer, and how to train it. docs/training.md explains each setting."""

    backbone: str
    revision: str | None = None
    layers: int | None = None
    lora_rank: int | None = None
    freeze_embeddings: bool = False
    dropout: float = 0.1
    attention_dropout: float = 0.1
    epochs: float = 3
    max_steps: int | None = None
    batch_tokens: int = 512
    learning_rate: float = 1e-4
    head_learning_rate: float | None = None
    warmup: float = 0.08
    weight_decay: float = 0.01
    adam_beta2: float = 0.98
    adam_epsilon: float = 1e-6
    max_grad_norm: float = 1.0


@dataclass(frozen=True)
class BaseSettings(TrainingSettings):
    """The neural segmenter and parser, which share one encoder."""

    word_size: int = 320
    head_size: int = 256
    head_dropout: float = 0.2
    tokenized_share: float = 0.0
    lowercase_share: float = 0.0


@dataclass(frozen=True)
class CandidateSettings:
    """Where the rerankers' wrong candidates come from."""

    num_candidates: int = 20
    folds: int = 0
    proposer: BaseSettings | None = None


@dataclass(frozen=True)
class RerankerSettings(TrainingSettings):
    scheme: Literal["e", "s", "u", "r", "p"] = "e"
    scoring: Literal["pll", "labels"] = "labels"
    label_embedding: Literal["plain", "average"] = "average"
    seeds: list[int] = field(default_factory=lambda: [1])
    mix: bool = False
    margin: float | None = None


@dataclass(frozen=True)
class DistillationSettings:
    """Unlabelled text that a teacher model parses for the base models to learn from."""

    text_dir: str
    teacher: str | None = None
    gold_copies: int = 1


@dataclass(frozen=True)
class Recipe:
    base: BaseSettings
    distillation: DistillationSettings | None = None
    candidates: CandidateSettings = field(default_factory=CandidateSettings)
    segmentation_reranker: RerankerSettings | None = None
    tree_reranker: RerankerSettings | None = None
    label_descriptions: str | None = None
    num_candidates: int = 5
    quantize: bool = False
    max_words: int | None = None
    max_train_sentences: int | None = None
    max_validation_sentences: int | None = None
    seed: int = 1
    precision: Literal["auto", "accelerate", "fp32", "bf16", "fp16"] = "accelerate"
    threads: int | None = None
    save_steps: int = 100


def load_recipe(name: str, overrides: Mapping[str, str] | None = None) -> Recipe:
    """A bundled recipe or a YAML file. ``overrides`` maps names like ``base.epochs`` to YAML values."""
    bundled = {path.stem: path for path in RECIPE_FOLDER.glob("*.yaml")}
    path = bundled.get(name, Path(name))
    if not path.is_file():
        raise ValueError(f"the recipe must be a file or one of {', '.join(sorted(bundled))}, not {name!r}")
    settings = _parse_yaml(read_text(path), path)
    try:
        if not isinstance(settings, dict):
            raise ValueError("expected lines of the form 'name: value'")
        for dotted, value in (overrides or {}).items():
            *sections, last = dotted.split(".")
            section = settings
            for key in sections:
                # A copy, since YAML anchors let two sections be one object.
                section[key] = dict(section[key]) if isinstance(section.get(key), dict) else {}
                section = section[key]
            section[last] = _parse_yaml(value, Path(f"--{dotted}"))
        recipe = _convert(settings, Recipe, "")
        _check(recipe)
    except FormatError:
        raise
    except ValueError as error:
        raise FormatError(path, None, str(error)) from None
    return recipe


def _parse_yaml(text: str, source: Path) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise FormatError(
            source, mark and mark.line + 1, f"not YAML: {getattr(error, 'problem', error)}"
        ) from None


def _check(recipe: Recipe) -> None:
    if recipe.segmentation_reranker and recipe.segmentation_reranker.scheme != "e":
        raise ValueError("segmentation_reranker.scheme must be e")
    if recipe.tree_reranker and recipe.tree_reranker.scheme == "e":
        raise ValueError("tree_reranker.scheme must be s, u, r or p")
    if recipe.candidates.folds == 1:
        raise ValueError("candidates.folds must be 0, for the base models' own candidates, or at least 2")


def _convert(value: Any, expected: Any, name: str) -> Any:
    """``value`` as the annotated type, or an error that names the setting."""
    origin, arguments = get_origin(expected), get_args(expected)
    if origin is types.UnionType:
        return None if value is None else _convert(value, arguments[0], name)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"{name} must be one of {', '.join(arguments)}, not {value!r}")
        return value
    if origin is list:
        return [
            _convert(item, arguments[0], name) for item in (value if isinstance(value, list) else [value])
        ]
    if is_dataclass(expected) and isinstance(value, dict):
        return _convert_section(value, expected, f"{name}." if name else "")
    if expected is float and type(value) in (int, str):
        try:
            value = float(value)  # YAML reads 1e-4 as text.
        except ValueError:
            raise ValueError(f"{name} must be a number, not {value!r}") from None
    if type(value) is not expected:
        kind = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        raise ValueError(f"{name} must be {kind.get(expected, 'a section of settings')}, not {value!r}")
    if expected in (int, float) and value < 0:
        raise ValueError(f"{name} must not be negative")
    return value


def _convert_section(section: dict[str, Any], expected: Any, prefix: str) -> Any:
    hints = get_type_hints(expected)
    for key in section.keys() - hints.keys():
        similar = difflib.get_close_matches(str(key), hints, 1)
        hint = f"did you mean {prefix}{similar[0]}?" if similar else f"there are {', '.join(hints)}"
        raise ValueError(f"there is no setting {prefix}{key}; {hint}")
    required = [item.name for item in fields(expected) if item.default is item.default_factory]
    for key in required:
        if key not in section:
            raise ValueError(f"{prefix}{key} must be set")
    return expected(**{key: _convert(value, hints[key], prefix + key) for key, value in section.items()})
