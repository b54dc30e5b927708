"""What a GPU does differently. With one, the other tests train and parse on it too."""

import pytest
import torch
from transformers import RobertaConfig, RobertaModel

from lmgc_hf import MPNetForPLLReranking, RSTModel
from lmgc_hf.checkpoints.backbones import load_backbone
from lmgc_hf.runtime.encoders import StockEncoder
from lmgc_hf.training.lora import add_lora
from lmgc_hf.training.replayed import EndToEnd, ReplayedEncoder

ROWS = [[0, 5, 9, 2], [0, *range(3, 40), 2], [0, 7, 2]]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


def adapted(dtype, dropout=0.0):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 128}
    dropouts = dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob"), dropout)
    backbone = RobertaModel(RobertaConfig(vocab_size=50, initializer_range=0.1, **sizes, **dropouts), False)
    add_lora(backbone, 4, dtype, frozen_layers=1)
    for weight in filter(lambda each: each.requires_grad, backbone.parameters()):
        weight.data.normal_(std=0.1)
    return backbone


def test_rows_laid_end_to_end_do_not_see_each_other():
    backbone = adapted(torch.float32)
    states = torch.cat([backbone.embeddings(input_ids=torch.tensor([row]))[0] for row in ROWS])
    row = torch.tensor([number for number, own in enumerate(ROWS) for _ in own])
    torch.testing.assert_close(EndToEnd(backbone, torch.float32)(states, row), StockEncoder(backbone)(ROWS))


@needs_gpu
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 0.06)])
def test_replays_have_the_states_and_gradients_of_the_stock_encoder(dtype, tolerance):
    exact, backbone = adapted(torch.float32).cuda(), adapted(dtype).cuda()
    replayed = ReplayedEncoder(backbone, dtype, batch_tokens=40)

    def outcome(encoder, rows):
        states = encoder(rows)
        weights = [each for each in encoder.backbone.parameters() if each.requires_grad]
        direction = torch.randn(states.shape, generator=torch.Generator().manual_seed(0)).cuda()
        return [states, *torch.autograd.grad((states * direction).sum(), weights)]

    for rows in (ROWS, ROWS[:1], ROWS * 2, ROWS[::-1]):  # The third is too long for the recording.
        with torch.autocast("cuda", dtype, enabled=dtype != torch.float32):
            found = outcome(replayed, rows)
        pairs = zip(found, outcome(StockEncoder(exact), rows), strict=True)
        assert max((one - other).norm() / other.norm() for one, other in pairs) < tolerance


@needs_gpu
def test_each_replay_draws_its_own_dropout():
    backbone = adapted(torch.float32, dropout=0.1).cuda()
    backbone.embeddings.eval()
    replayed = ReplayedEncoder(backbone, torch.float32, batch_tokens=40)
    assert not torch.allclose(replayed(ROWS).clone(), replayed(ROWS))


def test_nothing_asks_the_hub_for_kernels(tiny_model_dir, tiny_backbone):
    loaded = [*RSTModel.from_pretrained(tiny_model_dir).parts().values(), load_backbone(tiny_backbone)]
    assert not any(
        each.use_kernels for each in [*loaded, MPNetForPLLReranking.from_pretrained(tiny_backbone)]
    )
