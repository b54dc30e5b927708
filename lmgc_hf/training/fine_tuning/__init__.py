"""``lmgc train --model``: training every part of a finished model further, on another corpus."""
