"""A push brings the card up to date, and keeps what the repo's owner wrote."""

import json

import pytest
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st

from lmgc_hf import RSTModel
from lmgc_hf.hub.publishing import with_owners_edits
from tests.hub.stand_in import StoredRepo
from tests.hub.users import claimed_scores

pytestmark = pytest.mark.filterwarnings("ignore:kept the edits")


@pytest.mark.parametrize("has_generated_copies", [True, False])
def test_the_owners_words_stay_and_the_scores_are_the_new_models(model, run_dir, hub, has_generated_copies):
    model.push_to_hub("ada/parser")
    repo = hub.repos["ada/parser"]
    card = (
        hub.card("ada/parser")
        .replace("license: other", "license: mit")
        .replace("# parser\n", "# Ada's\n\nFor law.\n")
    )
    files = {name: data for name, data in repo.files().items() if has_generated_copies or ".lmgc" not in name}
    repo.commit(
        "main", files | {"README.md": card.encode(), "LICENSE": b"Mine.\n", "parser/notes.md": b"Hm."}
    )

    report = json.loads((run_dir / "training.json").read_text())
    report["validation"]["reranked"]["segmentation"]["f1"] = 12.34
    (run_dir / "training.json").write_text(json.dumps(report))
    for _ in range(2):
        with pytest.warns(UserWarning, match="kept the edits to README.md"):
            RSTModel.from_pretrained(run_dir).push_to_hub("ada/parser")
        card = hub.card("ada/parser")
        assert (
            "# Ada's\n\nFor law.\n" in card and "| 12.34 |" in card and ModelCard(card).data.license == "mit"
        )
        assert claimed_scores(card)["validation", "segmentation_f1"] == 12.34
        assert (repo.files()["LICENSE"], repo.files()["parser/notes.md"]) == (b"Mine.\n", b"Hm.")

    model.push_to_hub("ada/parser", overwrite=True)
    assert "Ada's" not in hub.card("ada/parser") and b"GUM" in repo.files()["LICENSE"]


@pytest.mark.parametrize(("body", "opening"), [("", "# parser"), ("My own page.\n", "My own page.")])
def test_a_readme_that_was_there_first_is_the_owners(model, hub, body, opening):
    hub.repos["ada/parser"] = StoredRepo(False)
    hub.repos["ada/parser"].commit("main", {"README.md": f"---\nlicense: mit\n---\n{body}".encode()})
    model.push_to_hub("ada/parser")
    card = ModelCard(hub.card("ada/parser"))
    assert card.data.license == "mit" and card.text.strip().startswith(opening)


@given(*[st.lists(st.sampled_from(letters), min_size=1) for letters in ("abc", "abcXY", "abcd")])
def test_no_line_of_the_owners_is_lost(earlier, edited, new):
    earlier, edited, new = ("".join(f"{line}\n" for line in lines) for lines in (earlier, edited, new))
    merged = with_owners_edits(earlier, edited, new)
    assert [each for each in merged if each in "XY"] == [each for each in edited if each in "XY"]
    assert (
        with_owners_edits(earlier, earlier, new) == new
        and with_owners_edits(earlier, edited, earlier) == edited
    )
