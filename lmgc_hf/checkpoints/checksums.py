"""Checksums of weight files, kept in the config beside them. Damage inside a tensor shows in no other way."""

import hashlib
from pathlib import Path

from lmgc_hf.checkpoints.layout import CONFIG_FILE, read_json, write_json
from lmgc_hf.errors import CheckpointError

CHECKSUMS = "sha256"


def store_checksums(folder: Path) -> None:
    """Record the weight files that have just been saved in ``folder``."""
    checksums = {path.name: _checksum(path) for path in sorted(folder.glob("*.safetensors"))}
    write_json(folder / CONFIG_FILE, {**read_json(folder / CONFIG_FILE), CHECKSUMS: checksums})


def verify_checksums(folder: Path) -> None:
    """Refuse a weight file that is not as it was saved. One without a checksum passes."""
    checksums = read_json(folder / CONFIG_FILE).get(CHECKSUMS)
    if not isinstance(checksums, dict):
        return
    for path in sorted(folder.glob("*.safetensors")):
        if path.name in checksums and checksums[path.name] != _checksum(path):
            raise CheckpointError(
                f"{path} is damaged: its checksum is not the one that was stored when it was saved. Copy or "
                f'download it again. If you changed it on purpose, remove "{CHECKSUMS}" from {CONFIG_FILE}.'
            )


def _checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
