"""Reading a recipe from YAML, with overrides from the command line."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import yaml
from pydantic import TypeAdapter, ValidationError

from lmgc_hf.errors import FormatError
from lmgc_hf.files import read_text
from lmgc_hf.models.rerankers.linearization import check_label_settings
from lmgc_hf.training.settings import Recipe, RerankerSettings

RECIPE_FOLDER = Path(__file__).parent.parent / "recipes"

_OTHER_PARTS = (
    "base",
    "bilstm_segmenter",
    "svm_parser",
    "distillation",
    "segmentation_reranker",
    "tree_reranker",
    "reranker",
)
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
        _override(settings, dotted, value, overrides)
    try:
        recipe = _validate(settings)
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


def _override(settings: dict[str, Any], dotted: str, value: str, others: Mapping[str, str]) -> None:
    *sections, last = dotted.split(".")
    for key in sections:
        # A copy, since YAML anchors let two sections be one object.
        settings[key] = dict(settings[key]) if isinstance(settings.get(key), dict) else {}
        settings = settings[key]
    if (
        last == "backbone"
        and f"{dotted.removesuffix(last)}revision" not in others
        and settings.get(last) != value
    ):
        settings.pop("revision", None)  # It names a commit of the backbone that is being replaced.
    settings[last] = _parse_yaml(value, f"--set {dotted}", with_line=False)


def _check(recipe: Recipe) -> None:
    if sources := [
        name for name in ("linker", "signals", "fine_tuning") if getattr(getattr(recipe, name), "model", None)
    ]:
        for name in (*_OTHER_PARTS, *sources[1:]):
            if getattr(recipe, name):
                raise _SettingError(name, f"{name} must be null, since {sources[0]}.model brings the parts")
        return
    replaced = recipe.bilstm_segmenter and recipe.svm_parser
    if not (recipe.base or replaced):
        raise _SettingError("base", "base must be set, unless bilstm_segmenter and svm_parser both are")
    if recipe.base and replaced:
        raise _SettingError("base", "base must be null when bilstm_segmenter and svm_parser replace it")
    for name in ("segmentation_reranker", "tree_reranker") if recipe.reranker else ():
        if getattr(recipe, name):
            raise _SettingError(name, f"{name} must be null, since reranker does its job too")
    if recipe.rerankers and recipe.distillation and recipe.distillation.reranker:
        cause = "distillation.reranker must be null, since the recipe trains a reranker of its own"
        raise _SettingError("distillation.reranker", cause)
    for kind, settings in recipe.rerankers.items():
        _check_reranker(f"{kind}_reranker", settings)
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
    if settings.warm_start_steps and settings.scoring != "pll":
        raise refuse("warm_start_steps", "can only be used when scoring is pll")
    try:
        check_label_settings(settings.scheme, settings.scoring, settings.label_embedding)
    except ValueError as error:
        raise _SettingError(f"{name}.label_embedding", f"{name}.{error}") from None


def _validate(settings: dict[str, Any]) -> Recipe:
    try:
        return TypeAdapter(Recipe).validate_python(settings)
    except ValidationError as errors:
        # A misspelt name also makes the right one missing, and is the better thing to report.
        error = min(errors.errors(), key=lambda error: error["type"] == "missing")
    name = ".".join(key for key in error["loc"] if isinstance(key, str))
    if error["type"] == "unexpected_keyword_argument":
        section: Any = Recipe
        for key in error["loc"][:-1]:
            hint = get_args(section)[1] if get_origin(section) is dict else get_type_hints(section)[str(key)]
            section = (get_args(hint) or [hint])[0]
        known = [name.removesuffix(str(error["loc"][-1])) + item.name for item in fields(section)]
        similar = difflib.get_close_matches(name, known, 1, cutoff=0.8)
        hint = f"did you mean {similar[0]}?" if similar else f"there are {', '.join(known)}"
        raise _SettingError(name, f"there is no setting {name}; {hint}")
    if error["type"] == "missing":
        raise _SettingError(name, f"{name} must be set")
    wanted = "should be a section of settings" if error["type"] == "dataclass_type" else error["msg"]
    raise _SettingError(name, f"{name} {wanted.removeprefix('Input ')}; found {error['input']!r}")
