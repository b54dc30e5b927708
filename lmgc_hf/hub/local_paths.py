"""Keeping the paths of the machine that trained a model out of what is published."""

import os
import re
from pathlib import PureWindowsPath
from typing import Any

LOCAL = "local:"
_REPO_KEYS = ("backbone", "repo", "teacher", "model")


def is_repo_id(name: str) -> bool:
    """Whether the name is OWNER/NAME, and no path here."""
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII) is not None and not os.path.exists(name)


def without_paths(settings: Any, key: str = "") -> Any:
    """A recipe, or a config's ``pretrained``, with each path cut down to ``local:`` and its last name."""
    if isinstance(settings, dict):
        return {name: without_paths(value, name) for name, value in settings.items()}
    if isinstance(settings, list):
        return [without_paths(value, key) for value in settings]
    if not isinstance(settings, str) or key in ("revision", "remark"):
        return settings
    is_path = "/" in settings or "\\" in settings
    if key in _REPO_KEYS:
        is_path = os.path.exists(settings) or (is_path and not is_repo_id(settings))
    # A Windows path splits at either kind of slash.
    return LOCAL + PureWindowsPath(settings).name if is_path else settings
