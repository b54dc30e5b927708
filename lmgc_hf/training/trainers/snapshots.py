"""Keeping the model as it was on the way, for a learning curve."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

SNAPSHOTS = "snapshots"


class Snapshots(TrainerCallback):
    """Saves after all steps, half of them, a quarter and so on. A folder is named by the tokens read."""

    def __init__(self, count: int, save: Callable[[Path], None]) -> None:
        self.count, self.save = count, save

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.global_step in (state.max_steps >> halvings for halvings in range(self.count)):
            self.save(Path(args.output_dir, SNAPSHOTS, str(state.num_input_tokens_seen)))
