import pytest

from lmgc_hf import CorpusBuilder, load_corpus


def test_the_builder_takes_a_data_dir(tiny_gum, tmp_path):
    builder = CorpusBuilder(data_dir=tiny_gum, cache_dir=tmp_path)
    builder.download_and_prepare()
    assert builder.as_dataset().num_rows == {"train": 40, "validation": 10, "test": 20}
    with pytest.raises(ValueError, match="pass data_dir="):
        CorpusBuilder()


def test_splits_are_named_as_in_load_dataset(tiny_gum):
    whole = load_corpus(tiny_gum, verbose=False)
    head, joined = load_corpus(data_dir=tiny_gum, split=["train[:10%]", "validation+test"], verbose=False)
    assert head.to_list() == whole["train"].to_list()[:4] and len(joined) == 30
    with pytest.raises(ValueError, match="validation"):
        load_corpus(tiny_gum, split="nowhere", verbose=False)
