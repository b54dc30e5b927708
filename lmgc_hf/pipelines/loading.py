"""The pipeline for a model's name, as the command line and the evaluation load it."""

from typing import Any

from lmgc_hf.bundled import resolve_model
from lmgc_hf.files import StrPath
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.pipelines.pipeline import TASK, RSTPipeline


def load_pipeline(model: StrPath | None = None, device: Any = None, **options: Any) -> RSTPipeline:
    """Like ``transformers.pipeline``, but a checkpoint's error arrives as it is, not inside a traceback.

    Args:
        model: A folder, a Hub id, or the name of a bundled model, such as ``default``. Without one,
            each text's language decides.
    """
    if isinstance(device, str) and device.lstrip("-").isdigit():
        device = int(device)
    loaded = RSTModel.from_pretrained(
        resolve_model(model), dtype=options.pop("dtype", None), revision=options.pop("revision", None)
    )
    return RSTPipeline(loaded, task=TASK, device=device, **options)
