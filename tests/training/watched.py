"""``lmgc train``, which records each rank's batches and weights, and can be killed at a chosen step."""

import hashlib
import json
import os
import signal
import sys
from pathlib import Path

from lmgc_hf.cli.main import main
from lmgc_hf.training.token_budget import TokenBudgetTrainer

if __name__ == "__main__":
    records, fatal_stage, fatal_step, *arguments = sys.argv[1:]
    training_step = TokenBudgetTrainer.training_step

    def digest(data):
        return hashlib.sha256(data).hexdigest()

    def watched_step(self, model, inputs, *args, **kwargs):
        stage, step = Path(self.args.output_dir).name.partition("-")[0], self.state.global_step
        if (stage, str(step)) == (fatal_stage, fatal_step):
            os.kill(os.getpid(), signal.SIGKILL)
        batch = inputs["input_ids"].tolist() if "input_ids" in inputs else inputs["sentences"]
        record = {
            "step": [stage, step, self.args.world_size],
            "batch": digest(repr(batch).encode()),
            "weights": digest(b"".join(each.detach().numpy().tobytes() for each in model.parameters())),
        }
        with Path(records, f"{self.args.process_index}.jsonl").open("a") as file:
            print(json.dumps(record), file=file)
        return training_step(self, model, inputs, *args, **kwargs)

    TokenBudgetTrainer.training_step = watched_step
    sys.exit(main(["train", *arguments]))
