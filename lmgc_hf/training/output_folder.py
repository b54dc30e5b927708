"""The folder of a run. It must be new, empty or the run's own, and only a model's files are replaced."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lmgc_hf.checkpoints.layout import (
    CONFIG_FILE,
    REPORT_FILE,
    is_model_file,
    read_json,
    replace_model,
    stored_model_files,
    write_json,
)
from lmgc_hf.files import has_content, visible_files
from lmgc_hf.models.roles import ROLES

# It marks a run's folder, and has a digest of what the model in it was trained from.
_MARK = ".lmgc-run.json"
_DRAFT = ".lmgc-draft"


@dataclass(frozen=True)
class OutputFolder:
    """``work`` is the folder of the stages, which may lie inside."""

    path: Path
    work: Path
    overwrite: bool

    def check_is_ours(self) -> None:
        """Refuse a folder that holds other work, or other work where the model is to go."""
        if self.path.is_file():
            raise NotADirectoryError(f"--output_dir takes a folder, and {self.path} is a file")
        others = self._in_the_models_way() if (self.path / _MARK).exists() else self._besides_stages()
        if stranger := next(filter(has_content, others), None):
            raise FileExistsError(
                f"{self.path} holds {stranger.relative_to(self.path)}, which this run did not make; "
                "give --output_dir a new or empty folder"
            )

    def holds_model_of(self, inputs: str) -> bool:
        """Whether training is finished already. Another model is refused, unless it may be replaced."""
        if self.overwrite or not stored_model_files(self.path):
            return False
        if read_json(self.path / _MARK).get("inputs") != inputs:
            raise FileExistsError(
                f"this would replace {self.path / CONFIG_FILE} and the rest of a model that came from other "
                "settings or data; choose another --output_dir, or pass --overwrite"
            )
        return True

    def claim(self) -> None:
        """From now on, the folder is known as a run's."""
        if not (self.path / _MARK).exists():
            write_json(self.path / _MARK, {})

    @contextmanager
    def draft(self, inputs: str) -> Iterator[Path]:
        """A folder to assemble the model in. An earlier model stays until this one is whole."""
        draft = self.path / _DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            self.check_is_ours()
            write_json(self.path / _MARK, {})
            replace_model(draft, self.path)
            write_json(self.path / _MARK, {"inputs": inputs})
        finally:
            shutil.rmtree(draft)

    def _in_the_models_way(self) -> list[Path]:
        """The owner of a run's folder may keep anything there, except under a name that the model needs."""
        folders = [f"{role.folders(1)[0]}{number}" for role in ROLES.values() for number in ("", "_[0-9]*")]
        paths = {path for folder in folders for path in self.path.glob(f"{folder}/*")}
        paths |= {self.path / CONFIG_FILE, self.path / REPORT_FILE}
        return sorted(
            path for path in paths - {*stored_model_files(self.path)} if is_model_file(path.name, ())
        )

    def _besides_stages(self) -> Iterator[Path]:
        work = self.work.resolve()
        has_work_inside = self.path.resolve() in work.parents
        for path in visible_files(self.path) if self.path.exists() else ():
            if not (has_work_inside and work in path.resolve().parents):
                yield path
