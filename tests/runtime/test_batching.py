from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf.runtime.batching import BatchLimits, map_batches


@given(st.lists(st.text(min_size=1, max_size=30)), st.integers(1, 60), st.none() | st.integers(1, 5))
def test_batches_keep_their_limits_and_results_keep_their_order(items, tokens, rows):
    def shout(batch):
        assert len(batch) == 1 or len(batch) * max(map(len, batch)) <= tokens
        assert len(batch) <= (rows or len(batch))
        return [item + "!" for item in batch]

    results = map_batches(shout, items, list(map(len, items)), BatchLimits(tokens, rows))
    assert results == [item + "!" for item in items]
