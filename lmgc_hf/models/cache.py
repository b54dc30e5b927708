"""Parsing a text again without encoding it again, from a dict that the caller keeps."""

from collections.abc import MutableMapping, Sequence
from dataclasses import replace
from typing import Any

from lmgc_hf.document.sentence import Sentence
from lmgc_hf.models.analysis import Analysis
from lmgc_hf.models.options import Options

Cache = MutableMapping[Any, Any]


def recall(model: Any, sentences: Sequence[Sentence], options: Options, cache: Cache) -> list[Analysis]:
    """What ``model.decode`` gives. Only new words are encoded, and only changed sentences are parsed."""
    # Word vectors may depend on a sentence's neighbours, so the whole text is part of the key.
    places = [
        (
            model,
            options.quantize,
            each.document.text,
            each.document.sentences[each.index],
            each.text,
            each.words,
        )
        for each in sentences
    ]
    unread = [index for index, place in enumerate(places) if place not in cache]
    states = model.segmenter.encode([sentences[index] for index in unread], model.runtime(options))
    cache.update(zip((places[index] for index in unread), states, strict=True))

    def key(index: int, sentence: Sentence) -> tuple[Any, ...]:
        return places[index], sentence.edu_starts, sentence.kept, sentence.cuts, asked

    # These cost little, and spare parsing everything again when the caller comes to want them.
    options = replace(options, scope="document" if model.linker else "sentence", signals=True)
    asked = options.parse, options.rerank, options.num_candidates, options.top_k
    changed = [index for index, each in enumerate(sentences) if key(index, each) not in cache]
    vectors = {row: cache[places[index]] for row, index in enumerate(changed)}
    fresh = model.run_heads([sentences[index] for index in changed], vectors, options) if changed else []
    for index, analysis in zip(changed, fresh, strict=True):
        # The next call will give these EDUs.
        cache[key(index, sentences[index])] = cache[key(index, analysis.sentence)] = analysis
    return [cache[key(index, each)] for index, each in enumerate(sentences)]
