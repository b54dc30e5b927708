"""Reading a recipe from YAML, with overrides from the command line."""

from __future__ import annotations

import difflib
import math
import types
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import yaml

from lmgc_hf.errors import FormatError
from lmgc_hf.label_settings import check_label_settings
from lmgc_hf.text_files import read_text
from lmgc_hf.training.settings import Bounds, Recipe, RerankerSettings

RECIPE_FOLDER = Path(__file__).parent.parent / "recipes"
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
_DEEPEST = 3  # As in candidates.proposer.epochs.


class _SettingError(ValueError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(cause)
        self.name = name


def load_recipe(name: str, overrides: Mapping[str, str] | None = None) -> Recipe:
    """A bundled recipe or a YAML file. ``overrides`` maps names like ``base.epochs`` to YAML values."""
    bundled = {path.stem: path for path in RECIPE_FOLDER.glob("*.yaml")}
    path, overrides = bundled.get(name, Path(name)), overrides or {}
    if not path.is_file():
        raise ValueError(f"the recipe must be a file or one of {', '.join(sorted(bundled))}, not {name!r}")
    text = read_text(path)
    settings = _parse_yaml(text, path)
    if not isinstance(settings, dict):
        raise FormatError(path, 1, "expected lines of the form 'name: value'")
    lines: dict[str, int] = {}
    for dotted, line in _setting_lines(yaml.compose(text, yaml.SafeLoader), ()):
        if dotted in lines:
            raise FormatError(path, line, f"{dotted} is already set on line {lines[dotted]}")
        lines[dotted] = line
    for dotted, value in overrides.items():
        _override(settings, dotted, value)
    try:
        recipe = _convert(settings, Recipe, "")
        _check(recipe)
    except _SettingError as error:
        # The place to blame is the setting's own, or else that of the nearest section around it.
        parts = error.name.split(".")
        for place in (".".join(parts[:depth]) for depth in range(len(parts), 0, -1)):
            if place in lines and place not in overrides:
                raise FormatError(path, lines[place], str(error)) from None
            for dotted in overrides:
                if f"{dotted}.".startswith(f"{place}."):
                    raise FormatError(f"--set {dotted}", None, str(error)) from None
        raise FormatError(path, None, str(error)) from None
    return recipe


def _parse_yaml(text: str, source: Path | str, with_line: bool = True) -> Any:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark and with_line else None
        raise FormatError(source, line, f"not YAML: {getattr(error, 'problem', error)}") from None


def _setting_lines(node: Any, sections: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    if isinstance(node, yaml.MappingNode) and len(sections) < _DEEPEST:
        for key, value in node.value:
            yield ".".join((*sections, str(key.value))), key.start_mark.line + 1
            yield from _setting_lines(value, (*sections, str(key.value)))


def _override(settings: dict[str, Any], dotted: str, value: str) -> None:
    *sections, last = dotted.split(".")
    for key in sections:
        # A copy, since YAML anchors let two sections be one object.
        settings[key] = dict(settings[key]) if isinstance(settings.get(key), dict) else {}
        settings = settings[key]
    settings[last] = _parse_yaml(value, f"--set {dotted}", with_line=False)


def _check(recipe: Recipe) -> None:
    replaced = recipe.bilstm_segmenter and recipe.svm_parser
    if not (recipe.base or replaced):
        raise _SettingError("base", "base must be set, unless bilstm_segmenter and svm_parser both are")
    if recipe.base and replaced:
        raise _SettingError("base", "base must be null when bilstm_segmenter and svm_parser replace it")
    for name in ("segmentation_reranker", "tree_reranker"):
        if settings := getattr(recipe, name):
            _check_reranker(name, settings)
    candidates = recipe.candidates
    if candidates.folds == 1:
        cause = "candidates.folds must be 0, for the base models' own candidates, or at least 2"
        raise _SettingError("candidates.folds", cause)
    for name, section in (("base", recipe.base), ("candidates.proposer", candidates.proposer)):
        if section and section.word_size % 2:
            raise _SettingError(f"{name}.word_size", f"{name}.word_size must be even")


def _check_reranker(name: str, settings: RerankerSettings) -> None:
    def refuse(setting: str, cause: str) -> _SettingError:
        return _SettingError(f"{name}.{setting}", f"{name}.{setting} {cause}")

    if (settings.scheme == "e") != (name == "segmentation_reranker"):
        raise refuse("scheme", "must be s, u, r or p" if settings.scheme == "e" else "must be e")
    if not settings.seeds or len(set(settings.seeds)) < len(settings.seeds):
        raise refuse("seeds", "must be one or more different numbers")
    for setting in ("lora_rank", "freeze_embeddings"):
        if settings.scoring == "causal" and getattr(settings, setting):
            raise refuse(setting, "cannot be used when scoring is causal: GPT-2 is trained whole")
    try:
        check_label_settings(settings.scheme, settings.scoring, settings.label_embedding)
    except ValueError as error:
        raise _SettingError(f"{name}.label_embedding", f"{name}.{error}") from None


def _convert(value: Any, expected: Any, name: str, bounds: Bounds | None = None) -> Any:
    """``value`` as the annotated type, or an error that names the setting."""
    origin, arguments = get_origin(expected), get_args(expected)
    if origin in (types.UnionType, Union):
        return None if value is None else _convert(value, arguments[0], name)
    if origin is Annotated:
        return _convert(value, arguments[0], name, arguments[1])
    if origin is Literal:
        if value not in arguments:
            raise _SettingError(name, f"{name} must be one of {', '.join(arguments)}, not {value!r}")
        return value
    if origin is list:
        items = value if isinstance(value, list) else [value]
        return [_convert(item, arguments[0], name) for item in items]
    if is_dataclass(expected) and isinstance(value, dict):
        return _convert_section(value, expected, f"{name}." if name else "")
    if expected is float and type(value) in (int, str):
        try:
            value = float(value)  # YAML reads 1e-4 as text.
        except (ValueError, OverflowError):
            raise _SettingError(name, f"{name} must be a number, not {value!r}") from None
    if expected is int and type(value) is str and value.isdecimal():
        value = int(value)
    if type(value) is not expected:
        kind = _KINDS.get(expected, "a section of settings")
        raise _SettingError(name, f"{name} must be {kind}, not {value!r}")
    if expected in (int, float) and (cause := _out_of_bounds(value, bounds or Bounds())):
        raise _SettingError(name, f"{name} must be {cause}, not {value}")
    return value


def _out_of_bounds(value: float, bounds: Bounds) -> str | None:
    if bounds.above is not None and value <= bounds.above:
        return f"above {bounds.above}"
    if bounds.below is not None and value >= bounds.below:
        return f"below {bounds.below}"
    if bounds.at_most is not None and value > bounds.at_most:
        return f"at most {bounds.at_most}"
    return None if 0 <= value < math.inf else "finite and not negative"


def _convert_section(section: dict[str, Any], expected: Any, prefix: str) -> Any:
    hints = get_type_hints(expected, include_extras=True)
    for key in section:
        if key not in hints:
            similar = difflib.get_close_matches(str(key), hints, 1)
            hint = f"did you mean {prefix}{similar[0]}?" if similar else f"there are {', '.join(hints)}"
            raise _SettingError(f"{prefix}{key}", f"there is no setting {prefix}{key}; {hint}")
    for item in fields(expected):
        if item.default is item.default_factory and item.name not in section:
            raise _SettingError(prefix + item.name, f"{prefix}{item.name} must be set")
    return expected(**{key: _convert(value, hints[key], prefix + key) for key, value in section.items()})
