import pytest

from lmgc_hf.metrics import ParsevalMetric, SegmentationMetric


def record(text, cut=None, label="causal-cause", nuclearity="NS"):
    """Shaped like a result of the pipeline, with keys that the metrics do not need."""
    spans = [(0, cut - 1), (cut, len(text))] if cut else [(0, len(text))]
    relation = {"left": [0, 1], "right": [1, 2], "nuclearity": nuclearity, "label": label, "score": 0.5}
    edus = [{"text": text[start:end], "start": start, "end": end, "sentence": 0} for start, end in spans]
    return {"id": "", "text": text, "edus": edus, "relations": [relation] if cut else []}


GOLD = [record("Yes."), record("We left because it rained.", 8), record("Go if you can.", 3)]
PREDICTED = [
    record("Yes."),
    record("We left because it rained.", 8, "causal-result"),
    record("Go if you can."),
]


def test_segmentation_metric(tmp_path):
    metric = SegmentationMetric(cache_dir=str(tmp_path))
    scores = metric.compute(predictions=PREDICTED, references=GOLD)
    assert scores == pytest.approx({"precision": 100, "recall": 50, "f1": 200 / 3})
    assert metric.compute(predictions=PREDICTED, references=GOLD, disrpt=True)["recall"] == 80


def test_parseval_metric_one_sentence_at_a_time(tmp_path):
    metric = ParsevalMetric(cache_dir=str(tmp_path))
    for prediction, reference in zip(PREDICTED, GOLD, strict=True):
        metric.add(prediction=prediction, reference=reference)
    assert metric.compute() == pytest.approx({"span": 200 / 3, "nuclearity": 200 / 3, "relation": 100 / 3})


def test_original_parseval_with_classes(tmp_path):
    classes = {"causal-cause": "causal", "causal-result": "causal"}
    metric = ParsevalMetric(cache_dir=str(tmp_path))
    scores = metric.compute(predictions=PREDICTED, references=GOLD, original=True, classes=classes)
    assert scores["full"] == pytest.approx(200 / 3)


def test_a_reference_without_a_tree_is_named(tmp_path):
    references = [*GOLD[:2], GOLD[2] | {"relations": []}]
    with pytest.raises(ValueError, match=r"references\[2\].*not one binary tree"):
        ParsevalMetric(cache_dir=str(tmp_path)).compute(predictions=PREDICTED, references=references)
