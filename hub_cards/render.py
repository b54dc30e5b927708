"""Write the card of each bundled model from its folder: python hub_cards/render.py"""

from __future__ import annotations

from pathlib import Path

import lmgc_hf
from lmgc_hf.hub.card import bundled_card
from lmgc_hf.text_files import write_atomically


def bundled_cards() -> dict[str, str]:
    """Each card by its file's name."""
    cards = {}
    for name, folder in lmgc_hf.BUNDLED_MODELS.items():
        constant = f"{name.upper()}_MODEL"
        expression = constant if hasattr(lmgc_hf, constant) else f'BUNDLED_MODELS["{name}"]'
        cards[f"{name}.md"] = bundled_card(Path(folder), name, f"lmgc_hf.{expression}")
    return cards


if __name__ == "__main__":
    for file_name, card in bundled_cards().items():
        write_atomically(Path(__file__).with_name(file_name), card)
        print(Path(__file__).with_name(file_name))
