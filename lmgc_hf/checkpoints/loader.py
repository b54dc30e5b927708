"""Loads an lmgc-hf checkpoint under ``trust_remote_code=True``.

Where lmgc-hf is installed, that is used. Otherwise the modules in ``FILES``, which are its inference code,
are unpacked beside this file in the module cache of transformers, and imported from there.
They travel in one file because transformers fetches neither subpackages nor data files.
"""

import hashlib
import importlib
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path


def import_configs(files: Mapping[str, str]) -> dict[str, type]:
    """Register the task and the models with transformers, and return their config classes by name."""
    try:
        pipelines = importlib.import_module("lmgc_hf.pipelines")
    except ImportError:
        package = _unpack(files)
        pipelines = importlib.import_module(f"{package}.pipelines")
        importlib.import_module(f"{package}.paper.models")
    return {model.config_class.__name__: model.config_class for model in pipelines.MODEL_CLASSES}


def _unpack(files: Mapping[str, str]) -> str:
    # Named after its content, so that it is never taken for the installed package or for another release.
    package = "lmgc_remote_" + hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:12]
    folder = Path(__file__).with_name("unpacked")
    if not (folder / package).is_dir():
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as draft:
            for name, text in files.items():
                path = Path(draft, package, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text.replace("from lmgc_hf.", f"from {package}."), encoding="utf-8")
            try:
                os.rename(Path(draft, package), folder / package)
            except OSError:
                if not (folder / package).is_dir():  # Otherwise another process was first.
                    raise
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    return package
