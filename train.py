"""Train a parser: accelerate launch train.py --recipe default --data_dir GUM --output_dir out"""

import sys

from lmgc_hf.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
