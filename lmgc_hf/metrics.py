"""The public path of the ``evaluate`` metrics."""

from lmgc_hf.evaluation.metrics import ParsevalMetric, SegmentationMetric

__all__ = ["ParsevalMetric", "SegmentationMetric"]
