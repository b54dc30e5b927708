"""The models that come with the package, a folder each."""

import os
from pathlib import Path

from lmgc_hf.files import StrPath

_NAMES = ("default", "fast", "large", "multilingual")
BUNDLED_MODELS = {name: str(Path(__file__).with_name(name)) for name in _NAMES}
DEFAULT_MODEL, FAST_MODEL, LARGE_MODEL, MULTILINGUAL_MODEL = BUNDLED_MODELS.values()
# The default's folder, spelled so that the pipeline knows that nobody chose it.
UNNAMED_MODEL = os.path.join(DEFAULT_MODEL, os.curdir)


def resolve_model(name: StrPath | None) -> str:
    """A bundled model's folder for its name. A folder of that name wins, and a Hub id stays as it is."""
    name = os.fspath(name or UNNAMED_MODEL)
    return name if os.path.isdir(name) else BUNDLED_MODELS.get(name, name)
