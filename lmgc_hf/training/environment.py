"""The machine's side of a run: precision, threads, ranks, and the ``TrainingArguments`` of a stage."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import psutil
import torch
from accelerate import PartialState
from transformers import PreTrainedModel

from lmgc_hf.runtime.devices import chosen_device
from lmgc_hf.runtime.encoders import Encoder
from lmgc_hf.runtime.int8 import INT8_BACKBONES, pair_limit
from lmgc_hf.training.lora import add_lora
from lmgc_hf.training.packed import PACKED_BACKBONES, PackedEncoder, packed_matrices
from lmgc_hf.training.replayed import MOST_BATCH_TOKENS, ReplayedEncoder
from lmgc_hf.training.settings import Recipe, TrainingSettings
from lmgc_hf.training.token_budget import LMGCTrainingArguments

# The other ranks wait while the first fits SVMs, proposes candidates or assembles the model.
_PATIENCE = timedelta(days=1)


@dataclass(frozen=True)
class Environment:
    """What all stages of a run share."""

    state: PartialState
    precision: str
    save_steps: int

    @classmethod
    def start(cls, recipe: Recipe) -> Environment:
        on_cpu = (
            chosen_device(None).type == "cpu" or os.environ.get("ACCELERATE_USE_CPU", "").lower() == "true"
        )
        threads = recipe.threads or _asked_threads()
        state = PartialState(cpu=on_cpu, timeout=_PATIENCE)
        if on_cpu:
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            torch.set_num_threads(threads or max(1, cores // state.num_processes))
        return cls(state, _precision(recipe.precision, state.device), recipe.save_steps)

    @property
    def dtype(self) -> torch.dtype:
        """What training computes in. With int8, that is all but the products with frozen matrices."""
        if self.precision == "int8" and has_native_bf16():
            return torch.bfloat16
        return {"bf16": torch.bfloat16, "fp16": torch.float16}.get(self.precision, torch.float32)

    def packs(self, backbone: PreTrainedModel) -> bool:
        """Whether its frozen layers take the way of ``training.packed``."""
        in_bf16 = self.dtype == torch.bfloat16 and self.state.device.type == "cpu" and has_native_bf16()
        return in_bf16 or self._quantizes(backbone)

    def window_encoder(self, backbone: PreTrainedModel, settings: TrainingSettings) -> Encoder | None:
        """What trains on windows faster than the stock encoder does here, if anything."""
        if type(backbone).__name__ not in PACKED_BACKBONES:
            return None
        if self.packs(backbone):
            return PackedEncoder(backbone)
        is_one_gpu = self.state.device.type == "cuda" and self.state.num_processes == 1
        if is_one_gpu and settings.lora_rank and settings.batch_tokens <= MOST_BATCH_TOKENS:
            return ReplayedEncoder(backbone, self.dtype, settings.batch_tokens)
        return None

    def _quantizes(self, backbone: PreTrainedModel) -> bool:
        # A reranker's backbone shares its config. Exact PLL is the paper's method, and never quantised.
        is_exact = getattr(backbone.config, "scoring", None) == "pll"
        return self.precision == "int8" and type(backbone).__name__ in INT8_BACKBONES and not is_exact

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.state.device.type, self.dtype, enabled=self.dtype != torch.float32)

    @contextmanager
    def adapted(
        self, backbones: Sequence[PreTrainedModel], rank: int | None, frozen_layers: int = 0
    ) -> Iterator[None]:
        """With a ``rank``, freeze transformers in this precision, and give them adapters to train.

        Afterwards they have their exact weights again, into which the adapters can be merged.
        """
        if not rank:
            yield
            return
        exact = [(weight, weight.data) for backbone in backbones for weight in backbone.parameters()]
        with ExitStack() as stack:
            for backbone in backbones:
                add_lora(backbone, rank, self.dtype, frozen_layers)
                if self.packs(backbone):
                    stack.enter_context(packed_matrices(backbone, self._quantizes(backbone)))
            yield
        for weight, data in exact:
            weight.data = data.to(weight.device)

    def arguments(
        self, settings: TrainingSettings, folder: Path, seed: int, validate: bool, schedule: str = "linear"
    ) -> LMGCTrainingArguments:
        return LMGCTrainingArguments(
            output_dir=str(folder),
            seed=seed,
            use_cpu=self.state.device.type == "cpu",
            bf16=self.dtype == torch.bfloat16,
            fp16=self.precision == "fp16",
            num_train_epochs=settings.epochs,
            max_steps=settings.max_steps or -1,
            batch_tokens=settings.batch_tokens,
            learning_rate=settings.learning_rate,
            head_learning_rate=settings.head_learning_rate,
            lr_scheduler_type=schedule,
            warmup_steps=settings.warmup,
            weight_decay=settings.weight_decay,
            adam_beta2=settings.adam_beta2,
            adam_epsilon=settings.adam_epsilon,
            max_grad_norm=settings.max_grad_norm,
            eval_strategy="epoch" if validate else "no",
            save_steps=self.save_steps,
            save_total_limit=2,
            logging_steps=100,
            remove_unused_columns=False,
            ddp_find_unused_parameters=False,
            report_to=[],
        )


def _asked_threads() -> int | None:
    """The user's OMP_NUM_THREADS. Where there is none, launchers set 1, which is meant for feeding a GPU."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked == "1" and os.environ.keys() & {"ACCELERATE_MIXED_PRECISION", "TORCHELASTIC_RUN_ID"}:
        with suppress(psutil.Error):
            asked = psutil.Process(os.getppid()).environ().get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() else None


def has_native_bf16() -> bool:
    """Without these instructions a CPU emulates bf16, far more slowly than it computes in fp32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _precision(wanted: str, device: torch.device) -> str:
    launched = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
    if wanted in ("auto", "accelerate") and launched in ("bf16", "fp16"):
        return launched
    has_int8 = device.type == "cpu" and pair_limit() is not None
    if wanted == "int8" and not has_int8:
        raise ValueError("precision: int8 needs training on an x86-64 CPU; use auto")
    if wanted != "auto":
        return "fp32" if wanted == "accelerate" else wanted
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # With AMX, products in bf16 take less time than quantising their inputs does.
    if has_int8 and not torch.cpu.get_capabilities().get("amx_bf16"):
        return "int8"
    return "bf16" if device.type == "cpu" and has_native_bf16() else "fp32"
