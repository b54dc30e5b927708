import pytest

from lmgc_hf.errors import FormatError
from tests.document.examples import document, read, relations


def rsd(*rows):
    """Rows are "text height head relation"."""
    return "".join(
        "{}\t{}\t{}\t_\t_\t_\t{}\t{}\t_\t_\n".format(number, *row.split())
        for number, row in enumerate(rows, 1)
    )


@pytest.mark.parametrize(
    ("heights", "tree"),
    [
        ((0, 1), [(0, 2, 3, "NS", "goal"), (0, 1, 2, "SN", "cause")]),
        ((1, 0), [(0, 1, 3, "SN", "cause"), (1, 2, 3, "NS", "goal")]),
    ],
)
def test_the_height_decides_the_nesting(tmp_path, heights, tree):
    content = rsd(f"a {heights[0]} 2 cause_r", "b 0 0 ROOT", f"c {heights[1]} 2 goal_r")
    assert relations(read(tmp_path, "a.rsd", content)) == tree
    assert document([["a", "b", "c"]], tree).to_string("rsd") == content


def test_later_nuclei_attach_to_the_first_and_a_chain_reads_alike(tmp_path):
    first = rsd("a 0 0 ROOT", "b 0 1 list_m", "c 0 1 list_m")
    flat = read(tmp_path, "a.rsd", first)
    assert len(flat.roots[0].children) == 3 and flat.to_string("rsd") == first
    assert relations(read(tmp_path, "a.rsd", rsd("a 0 0 ROOT", "b 0 1 list_m", "c 0 2 list_m"))) == relations(
        flat
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (rsd("a 0 0 ROOT", "b 0 9 cause_r"), ":2: the head '9'"),
        (rsd("a 0 2 cause_r", "b 0 1 cause_r"), ":1: .* cycle"),
        (rsd("a 0 0 ROOT", "b 0 0 ROOT", "c 0 1 cause_r"), ":3: this attachment skips EDU 2"),
        (rsd("a x 0 ROOT"), ":1: the attachment height 'x'"),
        (rsd("a 0 0 ROOT") * 2, ":2: the id '1' is taken"),
        ("1 a 0 _ _ _ 0 ROOT _ _", ":1: expected 10 tab-separated columns, found 1"),
    ],
)
def test_faults_are_named_with_their_line(tmp_path, content, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, "a.rsd", content)


def test_a_signal_that_cannot_be_placed_is_named(tmp_path):
    with pytest.warns(UserWarning, match="a.rsd:1: left out 'dm-so-1-_', which is on a root"):
        read(tmp_path, "a.rsd", "1\ta\t0\t_\t_\t_\t0\tROOT\t_\tdm-so-1-_\n")
