"""``load_lmgc.py``: the package's inference code in one file, for machines where it is not installed.

This also runs as part of that file, under another package name, when such a model is saved or pushed again.
"""

import ast
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

from lmgc_hf.checkpoints.layout import CONFIG_FILE, LOADER_FILE, read_json, write_json
from lmgc_hf.files import write_atomically

_INSTALLED, _RUNNING = "lmgc_hf", __name__.partition(".")[0]
IS_REMOTE_CODE = _RUNNING != _INSTALLED
_ROOT = Path(__file__).parent.parent
# Whole layers travel, so a file can move within them or between them.
_SHIPPED = (
    *("errors", "limits", "files", "bundled/__init__.py", "text", "document", "decoding", "runtime"),
    *("reranking", "checkpoints", "hub", "models", "pipelines", "paper/__init__.py", "paper/models"),
    *("inputs/__init__.py", "inputs/values.py"),
)
_QUOTES = 3 * "'"


def add_loading_code(folder: Path, config_class: type) -> None:
    """Write the file, and point the folder's config at it."""
    write_atomically(folder / LOADER_FILE, _loader_source())
    # With `custom_pipelines`, transformers would demand trust_remote_code even after `import lmgc_hf`.
    # The config is enough: it is loaded first, and its code registers the task.
    auto_map = {"AutoConfig": f"{Path(LOADER_FILE).stem}.{config_class.__name__}"}
    write_json(folder / CONFIG_FILE, {**read_json(folder / CONFIG_FILE), "auto_map": auto_map})


@cache
def requirements() -> tuple[str, ...]:
    """The packages that the loading code imports, from the versions in use here upwards."""
    modules = {"chardet"}  # Imported only to read a file, as a push reads the repo's card.
    for source in (text for name, text in _files().items() if name.endswith(".py")):
        for statement in ast.parse(source).body:
            if isinstance(statement, ast.Import):
                modules.update(alias.name for alias in statement.names)
            elif isinstance(statement, ast.ImportFrom):
                modules.add(statement.module or "")
    found, distributions = [], metadata.packages_distributions()
    for module in {name.partition(".")[0] for name in modules} - {_INSTALLED} - sys.stdlib_module_names:
        name = distributions[module][0].lower()
        release = ".".join(metadata.version(name).split(".")[:2])
        # The models subclass those of transformers, whose next major release will break them.
        found.append(f"{name}{'~=' if name == 'transformers' else '>='}{release}")
    return tuple(sorted(found))


@cache
def _loader_source() -> str:
    entries = "".join(f"\n{name!r}: {_literal(text)},\n" for name, text in sorted(_files().items()))
    loader = _files()["checkpoints/loader.py"]
    return f"{loader}\n\nFILES = {{{entries}}}\n\nglobals().update(import_configs(FILES))\n"


@cache
def _files() -> dict[str, str]:
    # The package's own __init__ only hooks into a later import of transformers, which has happened.
    files = {"__init__.py": ""}
    for path in (path.relative_to(_ROOT) for path in _ROOT.rglob("*")):
        if path.as_posix().startswith(_SHIPPED) and path.suffix in (".py", ".json", ".jinja"):
            # Where this runs unpacked, the loader has put its own name for the package into the imports.
            files[path.as_posix()] = (_ROOT / path).read_text(encoding="utf-8").replace(_RUNNING, _INSTALLED)
    return files


def _literal(text: str) -> str:
    """As far as possible, a string that people can read before they trust it."""
    return f"r{_QUOTES}{text}{_QUOTES}" if text.endswith("\n") and _QUOTES not in text else repr(text)
