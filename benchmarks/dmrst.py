"""The speed of a peer: dipo's DMRST parser on ModernBERT-base, with untrained heads."""

from __future__ import annotations

from importlib.util import find_spec

from measuring import seconds

BACKBONE = "answerdotai/ModernBERT-base"


def is_installed() -> bool:
    return find_spec("dipo") is not None


def time_dmrst(documents: list[str], edu_counts: list[int]) -> float:
    """It builds a tree of the whole document, which is more than ours does."""
    import torch
    from dipo.rst.parsers.dmrst import DMRSTConfig, DMRSTParser

    torch.manual_seed(0)
    relations = [["cause", "rst"], ["joint", "multinuc"]]
    settings = {"train_dir": "", "dev_dir": "", "segmentation": {}, "relation_types": relations}
    parser = DMRSTParser(DMRSTConfig.from_params({**settings, "model_name": BACKBONE})).float()

    def parse(text: str, edus: int) -> None:
        # An untrained segmenter would cut at every other token. Equal pieces give the decoder gold's work.
        parser.segmenter.predict_breaks = lambda tokens: [
            len(tokens) * number // edus - 1 for number in range(1, edus + 1)
        ]
        parser.predict_from_text(text, break_at_paragraphs=False)

    parse("We left early because it rained.", 2)
    return sum(seconds(parse, *pair) for pair in zip(documents, edu_counts, strict=True))
