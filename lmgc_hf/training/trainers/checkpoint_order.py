"""At the end of an epoch, validate first and save afterwards."""

from typing import Any

from transformers import TrainerCallback


class SaveAfterValidation(TrainerCallback):
    """A run that resumes from an epoch's last step never validates that epoch, and so could lose its best."""

    def __init__(self) -> None:
        self.postponed = False

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        ends_epoch = state.epoch == int(state.epoch) or state.global_step >= state.max_steps
        if control.should_save and ends_epoch and args.eval_strategy == "epoch":
            control.should_save, self.postponed = False, True

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        control.should_save |= self.postponed
        self.postponed = False
