"""The public path of ``Mixing``."""

from lmgc_hf.core.mixing import Mixing

__all__ = ["Mixing"]
