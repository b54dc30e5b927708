"""``pipeline("rst-parsing")``: documents in, EDUs and sentence trees out."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import fields, replace
from itertools import islice
from typing import Any

from huggingface_hub import CommitInfo
from transformers import AutoConfig, AutoModel, Pipeline
from transformers.pipelines import PIPELINE_REGISTRY

from lmgc_hf.analyses import Analysis
from lmgc_hf.hub.dataset_columns import is_batch, is_dataset_map, parse_into_columns
from lmgc_hf.inputs import Request, is_mostly_not_latin, read_request
from lmgc_hf.models.catalog import PART_CLASSES
from lmgc_hf.models.checkpoint import Checkpoint
from lmgc_hf.models.rst import Options, RSTModel
from lmgc_hf.results import build_result

TASK = "rst-parsing"
MODEL_CLASSES: tuple[type[Checkpoint], ...] = (RSTModel, *PART_CLASSES)
# How far a stream is read ahead: enough for full batches of sentences of similar length.
_CHARACTERS_AT_ONCE = 100_000
_DOCUMENTS_AT_ONCE = 512


class RSTPipeline(Pipeline):
    """Splits text into sentences and EDUs, and gives each sentence its RST tree.

    Example::

        parser = pipeline("rst-parsing", model=lmgc_hf.DEFAULT_MODEL)
        parser("We left early because it rained.")["relations"]

    An input is a string or a dict with one of ``text``, ``sentences``, ``words`` and ``edus``, and perhaps an
    ``id``. A list of inputs gives a list of results, and a generator gives a generator. The options, here or
    in a call, are ``parse``, ``rerank``, ``labels``, ``num_candidates``, ``top_k``, ``quantize`` and
    ``batch_size``. ``dataset.map(parser, batched=True)`` adds the results to a dataset as typed columns.
    """

    # Each part of the model brings its own tokenizer.
    _load_tokenizer = _load_processor = _load_feature_extractor = False
    _load_image_processor = _load_video_processor = False

    def __init__(self, model: RSTModel, **kwargs: Any) -> None:
        if not hasattr(model, "analyze"):
            raise TypeError(f"the {TASK} task needs an RSTModel, not a {type(model).__name__}")
        kwargs.pop("local_files_only", None)
        super().__init__(model, **kwargs)
        self._warned_of_script = False

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        _, settings, _ = self._sanitize_parameters(**kwargs)
        options = Options(**{"batch_size": self._batch_size, **self._forward_params, **settings})
        if is_batch(inputs) or is_dataset_map(inspect.currentframe()):
            return parse_into_columns(
                lambda rows: list(self._stream(rows, options)), inputs, options.top_k > 1
            )
        if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
            return self._parse([self.preprocess(inputs)], options)[0]
        results = self._stream(inputs, options)
        return list(results) if isinstance(inputs, Sized) else results

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        kwargs.pop("num_workers", None)
        known = [option.name for option in fields(Options)]
        for name in kwargs.keys() - known:
            raise TypeError(f"there is no option {name!r}; there are {', '.join(known)}")
        Options(**kwargs)
        return {}, kwargs, {}

    def preprocess(self, input_: Any) -> Request:
        request = read_request(input_)
        if not self._warned_of_script and is_mostly_not_latin(request.text):
            self._warned_of_script = True
            warnings.warn(
                "Most of this text is not in the Latin script. Unless the model was trained on its language, "
                "its EDUs and relations will mean little.",
                stacklevel=3,
            )
        return request

    def _forward(self, requests: list[Request], options: Options) -> list[Analysis]:
        # Fine-tuning leaves a model in training mode, where dropout would make results random.
        if any(module.training for module in self.model.modules()):
            self.model.eval()
        if not (options.rerank and (self.model.segmentation_rerankers or self.model.tree_rerankers)):
            # No result shows the other segmentations, and trees keep their rivals for `score` anyway.
            options = replace(options, num_candidates=options.num_candidates or 1)
        return self.model.analyze(
            [sentence for request in requests for sentence in request.sentences], options
        )

    def postprocess(
        self, analyses: list[Analysis], requests: list[Request], top_k: int
    ) -> list[dict[str, Any]]:
        remaining = iter(analyses)
        return [
            build_result(request, list(islice(remaining, len(request.sentences))), top_k)
            for request in requests
        ]

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        # The stock method would add `custom_pipelines`, after which loading demands trust_remote_code.
        self.model.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> CommitInfo:
        """Publish the model, as ``model.push_to_hub`` does. The pipeline's options are not part of it."""
        return self.model.push_to_hub(repo_id, **kwargs)

    def _parse(self, requests: list[Request], options: Options) -> list[dict[str, Any]]:
        return self.postprocess(self.forward(requests, options=options), requests, options.top_k)

    def _stream(self, inputs: Iterable[Any], options: Options) -> Iterator[dict[str, Any]]:
        requests: list[Request] = []
        characters = 0
        for number, item in enumerate(inputs):
            try:
                requests.append(self.preprocess(item))
            except (TypeError, ValueError) as error:
                yield from self._parse(requests, options)  # What came before a bad input is not lost.
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"input {number}: {error}") from None
            characters += len(requests[-1].text)
            if characters >= _CHARACTERS_AT_ONCE or len(requests) >= _DOCUMENTS_AT_ONCE:
                yield from self._parse(requests, options)
                requests, characters = [], 0
        yield from self._parse(requests, options)


def _register() -> None:
    for model_class in MODEL_CLASSES:
        AutoConfig.register(model_class.config_class.model_type, model_class.config_class, exist_ok=True)
        AutoModel.register(model_class.config_class, model_class, exist_ok=True)
    if TASK not in PIPELINE_REGISTRY.supported_tasks:
        PIPELINE_REGISTRY.register_pipeline(TASK, pipeline_class=RSTPipeline, pt_model=AutoModel, type="text")


_register()
