"""``python -m lmgc_hf`` is the ``lmgc`` command."""

from lmgc_hf.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
