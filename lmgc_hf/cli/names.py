"""The names under which documents are written to a folder."""

import hashlib
import re

from lmgc_hf.cli.inputs import Item

_MAX_LENGTH = 60
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt)[0-9¹²³])(\.|$)")


def item_name(item: Item, unique: bool = False) -> str:
    """The item's path in an output folder, without a suffix.

    An id comes from the file, so it must not lead out of the folder. A digest of the whole id is added
    where the id is cut short, or where ``unique`` asks for it.
    """
    if item.number is None:
        return item.file_name
    name = re.sub(r"[^\w.-]+", "_", item.id).lstrip(".") or str(item.number)
    if _WINDOWS_DEVICE.match(name):
        name = f"_{name}"
    if unique or len(name) > _MAX_LENGTH:
        digest = hashlib.sha256(item.id.encode("utf-8", "surrogatepass")).hexdigest()[:12]
        name = f"{name[: _MAX_LENGTH - len(digest) - 1]}-{digest}"
    return f"{item.file_name}/{name}"


class Names:
    """Gives different ids different names, even where case is ignored, as on macOS and Windows."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}
        self._taken: set[str] = set()

    def claim(self, item: Item) -> tuple[str, bool]:
        """The item's name, and whether it is the first to have it."""
        name = item_name(item)
        if item.number is not None and self._ids.setdefault(name.casefold(), item.id) != item.id:
            name = item_name(item, unique=True)
        is_new = name not in self._taken
        self._taken.add(name)
        return name, is_new
