"""The file that loads a checkpoint where this package is not installed, made from the package's own modules.

This also runs as part of that file, under another package name, when such a model is saved or pushed again.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path, PurePosixPath

from lmgc_hf.hub.json_files import CONFIG_FILE, read_json, write_json
from lmgc_hf.hub.loader import rename_package

LOADER_FILE = "load_lmgc.py"
_INSTALLED, _RUNNING = "lmgc_hf", __name__.partition(".")[0]
IS_REMOTE_CODE = _RUNNING != _INSTALLED
_ROOT = Path(__file__).parent.parent
_QUOTES = 3 * "'"


def add_loading_code(folder: Path, config_class: type) -> None:
    (folder / LOADER_FILE).write_text(_loader_source(), encoding="utf-8", newline="\n")
    # With `custom_pipelines`, transformers would demand trust_remote_code even after `import lmgc_hf`.
    # The config is enough: it is loaded first, and its code registers the task.
    auto_map = {"AutoConfig": f"{Path(LOADER_FILE).stem}.{config_class.__name__}"}
    write_json(folder / CONFIG_FILE, {**read_json(folder / CONFIG_FILE), "auto_map": auto_map})


@cache
def requirements() -> tuple[str, ...]:
    """The packages that the loading code imports as it starts, from the versions in use here upwards."""
    modules = {
        module.partition(".")[0]
        for _, tree in _modules().values()
        for statement in tree.body
        for module in _imported_by(statement)
    }
    found, distributions = [], metadata.packages_distributions()
    for module in modules - {_INSTALLED} - sys.stdlib_module_names:
        name = distributions[module][0]
        release = ".".join(metadata.version(name).split(".")[:2])
        # The models subclass those of transformers, whose next major release will break them.
        found.append(f"{name}{'~=' if name == 'transformers' else '>='}{release}")
    return tuple(sorted(found))


@cache
def _loader_source() -> str:
    modules = _modules()
    files = {name: source for name, (source, _) in modules.items()}
    for name, (_, tree) in modules.items():
        files |= {data: _read(data) for data in _data_files(name, tree)}
        # The package's own __init__ only hooks into a later import of transformers, which has happened.
        files |= {str(folder / "__init__.py"): "" for folder in PurePosixPath(name).parents} | files
    entries = "".join(f"\n{name!r}: {_literal(text)},\n" for name, text in sorted(files.items()))
    return f"{files['hub/loader.py']}\n\nFILES = {{{entries}}}\n\nglobals().update(import_configs(FILES))\n"


@cache
def _modules() -> dict[str, tuple[str, ast.Module]]:
    """The source of the pipeline and of all that it can import from this package, by path."""
    modules: dict[str, tuple[str, ast.Module]] = {}
    pending = ["pipelines.py"]
    while pending:
        if (name := pending.pop()) in modules:
            continue
        source = _read(name)
        modules[name] = source, ast.parse(source)
        for node in ast.walk(modules[name][1]):
            for package, *path in (module.split(".") for module in _imported_by(node)):
                if package == _INSTALLED and path:
                    stem = "/".join(path)
                    pending.append(f"{stem}/__init__.py" if (_ROOT / stem).is_dir() else f"{stem}.py")
    return modules


def _imported_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [node.module] if isinstance(node, ast.ImportFrom) and node.module else []


def _data_files(module: str, tree: ast.Module) -> Iterator[str]:
    """The files beside a module that it names."""
    strings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    for path in (_ROOT / module).parent.iterdir():
        if path.name in strings and path.suffix != ".py" and path.is_file():
            yield path.relative_to(_ROOT).as_posix()


def _read(name: str) -> str:
    return rename_package((_ROOT / name).read_text(encoding="utf-8"), _RUNNING, _INSTALLED)


def _literal(text: str) -> str:
    """As far as possible, a string that people can read before they trust it."""
    return f"r{_QUOTES}{text}{_QUOTES}" if text.endswith("\n") and _QUOTES not in text else repr(text)
