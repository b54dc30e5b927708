"""``pipeline("rst-parsing")``: documents in, EDUs and trees out."""

import copy
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, fields
from functools import partial
from itertools import compress
from operator import not_
from typing import Any

import torch
from huggingface_hub import CommitInfo
from transformers import AutoModel, Pipeline
from transformers.pipelines import PIPELINE_REGISTRY

from lmgc_hf.bundled import MULTILINGUAL_MODEL, UNNAMED_MODEL, resolve_model
from lmgc_hf.document import Document
from lmgc_hf.document.keeping import Keep
from lmgc_hf.files import StrPath
from lmgc_hf.inputs.values import is_single, read_document, rows_of
from lmgc_hf.models.cache import Cache
from lmgc_hf.models.options import Options
from lmgc_hf.models.rst import RSTModel
from lmgc_hf.pipelines.dataset_map import MapCall
from lmgc_hf.runtime.devices import chosen_device
from lmgc_hf.text.languages import ENGLISH, is_english

TASK = "rst-parsing"
# How far a stream is read ahead: enough for full batches of sentences of similar length.
_CHARACTERS_AT_ONCE = 100_000
_DOCUMENTS_AT_ONCE = 512


class RSTPipeline(Pipeline):
    """Splits text into sentences and EDUs, and gives each sentence, or the whole, an RST tree.

    >>> parser = pipeline("rst-parsing")
    >>> result = parser("We left early because they waited.")
    >>> [edu["text"] for edu in result["edus"]], result["relations"][0]["label"]
    (['We left early', 'because they waited.'], 'causal-cause')

    An input is a string, a ``Document``, or a dict with one of ``text``, ``sentences``, ``words`` and
    ``edus``, and perhaps an ``id``. A list, column or DataFrame gives a list of results. A generator or torch
    dataset gives them one by one. The options, here or in a call, are the fields of ``Options``.
    ``dataset.map(parser, batched=True)`` adds the results to a dataset as typed columns.

    Where no model is named, a document that is clearly not English goes to the multilingual model.
    """

    # Each part of the model brings its own tokenizer.
    _load_tokenizer = _load_processor = _load_feature_extractor = False
    _load_image_processor = _load_video_processor = False

    device: torch.device

    def __init__(self, model: RSTModel, **kwargs: Any) -> None:
        if not hasattr(model, "predict"):
            raise TypeError(f"the {TASK} task needs an RSTModel, not a {type(model).__name__}")
        kwargs.pop("local_files_only", None)
        asked = kwargs.pop("device", None)
        device = model.device if asked is None and model.device.type != "cpu" else chosen_device(asked)
        # Under a launcher, transformers takes the model's device whatever it is asked for.
        if device != model.device:
            model.to(device)
        super().__init__(model, device=model.device, **kwargs)
        self._chooses_model = model.config.name_or_path == UNNAMED_MODEL
        self._multilingual: RSTModel | None = None

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        """What ``parse`` gives, as plain dicts."""
        cache, options = kwargs.pop("cache", None), self._options(inputs, kwargs)
        if mapped := MapCall.of(inputs, caller=sys._getframe(1).f_globals.get("__name__")):
            return mapped.columns(list(map(self.postprocess, self._stream(mapped.rows(), options))), options)
        return _shaped_like(
            inputs, lambda: map(self.postprocess, self._stream(rows_of(inputs), options, cache=cache))
        )

    def parse(self, inputs: Any, *, warn: bool = True, cache: Cache | None = None, **kwargs: Any) -> Any:
        """A ``Document`` for each input. Without ``warn``, the caller sees to ``language_warning`` itself.

        ``cache`` is a dict of the caller's. With it, parsing a text again encodes nothing again.

        >>> parser.parse("We left early because they waited.").nuclei()
        ['We left early']
        """
        options = self._options(inputs, kwargs)
        return _shaped_like(inputs, lambda: self._stream(rows_of(inputs), options, warn, cache))

    def _stream(
        self, rows: Iterable[tuple[str, Any]], options: Options, warn: bool = True, cache: Cache | None = None
    ) -> Iterator[Document]:
        documents: list[Document] = []
        characters, forward = 0, partial(self.forward, options=options, cache=cache)
        for place, value in rows:
            try:
                document = self.preprocess(value, options.keep)
            except (TypeError, ValueError) as error:
                yield from forward(documents)  # What came before is not lost.
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"{place}: {error}" if place else str(error)) from None
            if warn and (doubt := self.language_warning(document.text, options.language)):
                name = document.id if document.id != "" else place or "the input"
                warnings.warn(f"{name}: {doubt}", stacklevel=2)
            documents.append(document)
            characters += len(document.text)
            if characters >= _CHARACTERS_AT_ONCE or len(documents) >= _DOCUMENTS_AT_ONCE:
                yield from forward(documents)
                documents, characters = [], 0
        yield from forward(documents)

    def preprocess(self, input_: Any, keep: Keep = None) -> Document:
        """One input, checked, as a document. A result counts as its text, unless some of it is to be kept."""
        return read_document(Document.from_dict(input_) if _has_something_to_keep(input_, keep) else input_)

    def _forward(
        self, documents: list[Document], options: Options, cache: Cache | None = None
    ) -> list[Document]:
        is_foreign = [self.model_for(each.text, options.language) is not self.model for each in documents]
        foreign = list(compress(documents, is_foreign))
        others = iter(self._multilingual_model().predict(foreign, options, cache) if foreign else ())
        own = iter(self.model.predict(list(compress(documents, map(not_, is_foreign))), options, cache))
        return [next(others if each else own) for each in is_foreign]

    def postprocess(self, document: Document) -> dict[str, Any]:
        """A parsed document as a result."""
        return document.to_dict()

    def __getstate__(self) -> dict[str, Any]:
        # `Dataset.map` finds its cache by a hash of this, which use must not change.
        model = copy.deepcopy(self.model).cpu() if self.device.type == "cuda" else self.model
        return {**vars(self), "model": model, "_multilingual": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self.device.type == "cuda":
            # A forked worker of `Dataset.map` cannot use its parent's CUDA.
            self.device = torch.device("cpu") if torch.cuda._is_in_bad_fork() else self.device
            self.model.to(self.device)

    def _options(self, inputs: Any, kwargs: dict[str, Any]) -> Options:
        _, settings, _ = self._sanitize_parameters(**kwargs)
        settings = {"batch_size": self._batch_size, **self._forward_params, **settings}
        if settings.get("keep") == "all":
            settings.setdefault("scope", "document")
        elif isinstance(keep := settings.get("keep"), list | tuple) and keep and not is_single(inputs):
            raise ValueError("a list of relations to keep belongs to one document; parse each on its own")
        return Options(**settings)

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        kwargs.pop("num_workers", None)
        known = [option.name for option in fields(Options)]
        for name in kwargs.keys() - known:
            raise TypeError(f"there is no option {name!r}; there are {', '.join(known)}")
        Options(**kwargs)
        return {}, kwargs, {}

    def language_warning(self, text: str, language: str | None = None) -> str | None:
        """Why the result for this text will mean little, if an English model was named for it."""
        known = set(self.model.config.languages)
        if self._chooses_model or known - {ENGLISH} or is_english(text, language):
            return None
        cause = "The model knows only English, so" if known else "Unless the model learned its language,"
        return (
            f"this text does not seem to be English. {cause} its EDUs and relations will mean little. "
            "Name no model, or use lmgc_hf.MULTILINGUAL_MODEL (--model multilingual)."
        )

    def model_for(self, text: str, language: str | None = None) -> RSTModel:
        """The model that would parse this text."""
        is_foreign = self._chooses_model and not is_english(text, language)
        return self._multilingual_model() if is_foreign else self.model

    def _multilingual_model(self) -> RSTModel:
        if self._multilingual is None:
            self._multilingual = RSTModel.from_pretrained(MULTILINGUAL_MODEL, dtype=self.model.dtype)
            if self.device != self._multilingual.device:
                self._multilingual.to(self.device)
        return self._multilingual

    def save_pretrained(self, save_directory: StrPath, **kwargs: Any) -> None:
        """Save the model, as ``model.save_pretrained`` does."""
        # The stock method would add `custom_pipelines`, after which loading demands trust_remote_code.
        self.model.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> CommitInfo:
        """Publish the model, as ``model.push_to_hub`` does. The pipeline's options are not part of it."""
        return self.model.push_to_hub(repo_id, **kwargs)


def _has_something_to_keep(value: Any, keep: Keep) -> bool:
    relations = value.get("relations") if isinstance(value, Mapping) else None
    if not isinstance(relations, list) or not value.get("edus") or keep == "none":
        return False
    return bool(keep) or any(isinstance(each, Mapping) and each.get("checked") is True for each in relations)


def _shaped_like(inputs: Any, stream: Callable[[], Iterator[Any]]) -> Any:
    """One result for one input, a list for a collection, and otherwise a stream."""
    if is_single(inputs):
        [result] = stream()
        return result
    if not isinstance(inputs, Sized):
        return (result for result in stream())
    return _Results(stream, len(inputs)) if isinstance(inputs, torch.utils.data.Dataset) else list(stream())


@dataclass(frozen=True)
class _Results:
    """Streams, and has a length for progress bars, like what other pipelines return for a torch dataset."""

    stream: Callable[[], Iterator[Any]]
    length: int

    def __iter__(self) -> Iterator[Any]:
        return self.stream()

    def __len__(self) -> int:
        return self.length


if TASK not in PIPELINE_REGISTRY.supported_tasks:
    PIPELINE_REGISTRY.register_pipeline(
        TASK,
        pipeline_class=RSTPipeline,
        pt_model=AutoModel,
        default={"model": (UNNAMED_MODEL, "main")},
        type="text",
    )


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
