"""The libraries of the extra ``documents``, which are imported only when a file needs one."""

import importlib
import io
import zipfile
from typing import Any

from lmgc_hf.limits import MAX_FILE_BYTES, check_document_size

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def library(name: str) -> Any:
    """The module. Its absence is a ValueError, so that a command goes on to the files that it can read."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise ValueError('this format needs an extra: pip install "lmgc-hf[documents]"') from None


def check_office_archive(data: bytes, format_name: str) -> None:
    """Refuse a docx or xlsx file that cannot be unpacked, or unpacks to too much."""
    if data.startswith(_OLE_SIGNATURE):
        raise ValueError(
            f"is encrypted, or in Office's old format; save it as {format_name} with no password"
        )
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, NotImplementedError):
        raise ValueError(f"is damaged, or is not {format_name}") from None
    if sum(member.file_size for member in members) > MAX_FILE_BYTES:
        raise ValueError(f"unpacks to more than the limit of {MAX_FILE_BYTES:,} bytes; split it")
    if format_name == "docx":  # A workbook holds many documents.
        markup = (member.file_size for member in members if member.filename.endswith((".xml", ".rels")))
        check_document_size(0, stored=sum(markup))
