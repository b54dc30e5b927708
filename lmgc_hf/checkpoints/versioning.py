"""What every config of this package shares."""

from typing import Any, ClassVar

from lmgc_hf.checkpoints.checksums import CHECKSUMS
from lmgc_hf.errors import CheckpointError

FORMAT_VERSION = 2  # Version 2 added the linker, which a reader of version 1 would drop without a word.


class VersionedConfig:
    """First base of every config here. It refuses checkpoints from a later release."""

    model_type: ClassVar[str]

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoConfig") -> None:
        """Loading remote code calls this. The stock method has later saves copy this class's file alone."""

    def __post_init__(self, **kwargs: Any) -> None:
        # These describe files of the folder that this came from. Saving writes them anew.
        kwargs.pop("auto_map", None)
        kwargs.pop(CHECKSUMS, None)
        self.format_version = FORMAT_VERSION  # Whatever it was read from, this is what it is saved as.
        if (stored := kwargs.pop("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
            raise CheckpointError(
                f"this checkpoint has format version {stored}, and this release of lmgc-hf "
                f"reads up to version {FORMAT_VERSION}. Upgrade lmgc-hf to open it."
            )
        super().__post_init__(**kwargs)  # type: ignore[misc]
