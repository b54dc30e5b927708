"""``pipeline("rst-parsing")``. Importing this registers the task and the models with transformers."""

from lmgc_hf.models.roles import MODEL_CLASSES
from lmgc_hf.pipelines.pipeline import TASK, RSTPipeline

# Every load_lmgc.py that was ever saved asks this module for MODEL_CLASSES.
__all__ = ["MODEL_CLASSES", "TASK", "RSTPipeline"]
