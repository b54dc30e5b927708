"""The stages of a run. A finished stage is kept until its settings or its inputs change."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from accelerate import PartialState

from lmgc_hf.data.rows import Corpus
from lmgc_hf.files import write_atomically
from lmgc_hf.models.rst import RSTModel

logger = logging.getLogger(__name__)


def fingerprint(inputs: Any) -> str:
    """A short digest of settings and data."""
    text = json.dumps(inputs, default=_changed_settings, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def digest_rows(rows: Sequence[Mapping[str, Any]]) -> str:
    """A fingerprint of what training reads."""
    return fingerprint([[row[key] for key in ("id", "text", "words", "edus", "relations")] for row in rows])


def digest_trees(corpus: Corpus) -> str:
    """A fingerprint of the documents' whole trees."""
    return fingerprint([asdict(node) for tree in corpus.trees.values() for node in tree])


def digest_weights(model: RSTModel) -> str:
    """A fingerprint of a loaded model, since its name may stand for other weights tomorrow."""
    return fingerprint([part.origin.digest for part in model.parts().values()])


def _changed_settings(settings: Any) -> dict[str, Any]:
    """Defaults are left out, so that a release with a new setting can resume an older run."""
    values = {item.name: (getattr(settings, item.name), item.default) for item in fields(settings)}
    return {name: value for name, (value, default) in values.items() if value != default}


@dataclass(frozen=True)
class Stages:
    """The work folder of a run."""

    folder: Path
    state: PartialState

    def run(self, name: str, inputs: Any, work: Callable[[Path], None]) -> Path:
        """The folder that ``work`` filled for these inputs. All ranks call this, and all run ``work``.

        The folder's name carries a digest of ``inputs``, so later stages list that name among theirs.
        """
        folder = self.folder / f"{name}-{fingerprint(inputs)}"
        finished = folder / "finished.json"
        if finished.exists():
            logger.info("%s: finished earlier, in %s", name, folder)
            return folder
        logger.info("%s: %s, in %s", name, "resuming" if folder.exists() else "starting", folder)
        folder.mkdir(parents=True, exist_ok=True)
        work(folder)
        self.state.wait_for_everyone()
        if self.state.is_main_process:
            write_atomically(finished, json.dumps(inputs, default=asdict, indent=2))
            for checkpoint in folder.glob("checkpoint-*"):
                shutil.rmtree(checkpoint)
        self.state.wait_for_everyone()
        return folder
