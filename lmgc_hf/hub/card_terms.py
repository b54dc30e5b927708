"""The part of a card that says whose work a model is built on, and on what terms."""

from __future__ import annotations

from collections.abc import Sequence

from lmgc_hf.hub.json_files import Json
from lmgc_hf.hub.local_paths import LOCAL
from lmgc_hf.hub.markdown import code, code_block

GUM, RST_DT = "GUM", "RST-DT"
# As a run names them, and as their datasets do.
_CORPORA = {GUM: GUM, RST_DT: RST_DT, "lmgc_gum": GUM, "lmgc_rstdt": RST_DT}
_OWN_CORPUS = "a folder of annotated files"

_TERMS = {
    GUM: (
        "[GUM](https://gucorpling.org/gum/) was annotated by the people who are named on that page, and is "
        "described by Zeldes (2017). Its annotations are CC BY 4.0. Its texts have the licences of their "
        "sources: the essays, fiction, letters, podcasts and wikiHow guides are non-commercial and "
        "share-alike (CC BY-NC-SA), the Reddit threads are non-commercial, and the biographies and travel "
        "guides are share-alike (CC BY-SA). Training leaves no genre out for its licence. "
        "**Treat these weights as non-commercial**, and credit GUM. Whether the licence of a text binds "
        "weights that were learned from it is not settled, and this card grants no right that those "
        "licences withhold. For commercial use, train on text that you have the rights to."
    ),
    RST_DT: (
        "The RST Discourse Treebank (LDC2002T07) is the work of Carlson, Marcu and Okurowski (2002), on "
        "articles of the Wall Street Journal. The Linguistic Data Consortium licenses it, and none of its "
        "documents is here. Whether weights that were learned from it may be shared, or used commercially, "
        "depends on the agreement with the LDC under which they were trained."
    ),
    _OWN_CORPUS: "The terms of the annotated files that it learned from are not recorded: ask its publisher.",
}

_LMGC_CITATION = """\
@inproceedings{zhang2021lmgc,
  author    = {Ying Zhang and Hidetaka Kamigaito and Manabu Okumura},
  title     = {A Language Model-based Generative Classifier for Sentence-level Discourse Parsing},
  booktitle = {Proceedings of EMNLP},
  year      = {2021}
}"""
_CITATIONS = {
    GUM: """\
@article{zeldes2017gum,
  author  = {Amir Zeldes},
  title   = {The {GUM} Corpus: Creating Multilayer Resources in the Classroom},
  journal = {Language Resources and Evaluation},
  volume  = {51},
  number  = {3},
  pages   = {581--612},
  year    = {2017}
}""",
    RST_DT: """\
@misc{carlson2002rstdt,
  author    = {Lynn Carlson and Daniel Marcu and Mary Ellen Okurowski},
  title     = {{RST} Discourse Treebank {LDC2002T07}},
  publisher = {Linguistic Data Consortium},
  year      = {2002}
}""",
}


def corpus_name(record: Json) -> str | None:
    return _CORPORA.get(record["corpus"], _OWN_CORPUS) if record.get("corpus") else None


def corpora(records: Sequence[Json]) -> list[str]:
    """Every corpus that the weights owe something to. The default teacher was trained on GUM."""
    names = {corpus_name(record) for record in records}
    names |= {GUM for settings in _distillations(records) if settings.get("teacher") is None}
    return sorted(filter(None, names))


def terms(records: Sequence[Json], all_recorded: bool) -> list[str]:
    paragraphs = [_TERMS[name] for name in corpora(records)]
    paragraphs += dict.fromkeys(map(_distillation_terms, _distillations(records)))
    if not all_recorded:
        paragraphs.append(
            "Some of the training may have used data that is not recorded here, with its own terms."
        )
    return [*paragraphs, "Each backbone's own licence applies as well. The code of lmgc-hf is Apache-2.0."]


def citation(records: Sequence[Json]) -> list[str]:
    entries = [_LMGC_CITATION, *(_CITATIONS[name] for name in corpora(records) if name in _CITATIONS)]
    return [
        "The method is that of Zhang, Kamigaito and Okumura (2021). lmgc-hf is an independent "
        "implementation, and no figure on this card is from their paper.",
        code_block("bibtex", "\n\n".join(entries)),
    ]


def _distillations(records: Sequence[Json]) -> list[Json]:
    return [settings for record in records if (settings := record.get("recipe", {}).get("distillation"))]


def _distillation_terms(settings: Json) -> str:
    folder, teacher = settings["text_dir"].removeprefix(LOCAL), settings.get("teacher")
    text = (
        "text of [MASC](https://anc.org/MASC), the Manually Annotated Sub-Corpus of the American National "
        "Corpus, without its annotations"
        if folder.lower() == "masc"
        else f"the text in a folder named {code(folder)}"
    )
    model = "lmgc-hf's default model, which was trained on GUM" if teacher is None else code(teacher)
    return (
        f"The base models also learned from {text}. Its EDUs and trees were model-labelled, by {model}. "
        "The terms of that text and of that model apply too."
    )
