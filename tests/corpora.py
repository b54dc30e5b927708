"""Small invented corpora, written in the layouts of GUM and RST-DT.

A tree here is an EDU's text, or ``(nuclearity, label, left, right)``. A cue word gives away every
boundary and relation, so a tiny model can learn them.
"""

import random
import re
from pathlib import Path

SUBJECTS = ["the cook", "the pilot", "the clerk", "the farmer", "we", "they"]
PREDICATES = ["left early", "stayed home", "opened the door", "closed the shop", "sold the boat", "waited"]
GUM_DOCUMENTS = {
    "train": ["GUM_news_harbor", "GUM_news_market", "GUM_fiction_mill", "GUM_fiction_orchard"],
    "dev": ["GUM_news_ferry"],
    "test": ["GUM_fiction_bridge", "GUM_news_quarry"],
}
# wsj_0601 is one of the 40 validation documents.
RSTDT_DOCUMENTS = {
    "TRAINING": ["wsj_0600.out", "wsj_0604.out", "wsj_0606.out", "file2", "wsj_0601.out"],
    "TEST": ["wsj_0602.out", "wsj_0607.out"],
}
RSTDT_LABELS = {
    "attribution-positive": "attribution",
    "causal-cause": "consequence-s",
    "contingency-condition": "condition",
    "elaboration-attribute": "elaboration-additional-e",
    "joint-list": "List",
    "joint-other": "List",
    "same-unit": "Same-Unit",
}


def invent_sentences(seed):
    """Eight sentence trees of 1 to 4 EDUs."""
    rng = random.Random(seed)

    def clause():
        return f"{rng.choice(SUBJECTS)} {rng.choice(PREDICATES)}"

    def caused(end="."):
        return ("NS", "causal-cause", clause(), f"because {clause()}{end}")

    described = ("NS", "elaboration-attribute", f"{rng.choice(SUBJECTS[:4])},", "who was new,")
    trees = [
        f"{clause()}.",
        caused(),
        ("SN", "contingency-condition", f"if {clause()},", f"{clause()}."),
        ("SN", "attribution-positive", f"{rng.choice(SUBJECTS)} said", f"that {clause()}."),
        ("NN", "joint-list", clause(), f"and {clause()}."),
        ("SN", "contingency-condition", f"if {clause()},", caused()),
        ("NN", "same-unit", described, f"{rng.choice(PREDICATES)}."),
        (
            "NN",
            "joint-list",
            caused(","),
            ("SN", "attribution-positive", "and they said", f"that {clause()}."),
        ),
    ]
    rng.shuffle(trees)
    return [_capitalized(tree) for tree in trees]


def invent_document(seed):
    """The EDUs of ten sentences, and the document's tree. The last sentence is not a subtree."""
    trees = invent_sentences(seed)
    sentences = [leaves(tree) for tree in trees] + [["They waited."], ["We left early", "and they waited."]]
    document = (
        "NN",
        "joint-list",
        ("NN", "joint-other", "They waited.", "We left early"),
        "and they waited.",
    )
    for tree in reversed(trees):
        document = ("NN", "joint-other", tree, document)
    return sentences, document


def leaves(tree):
    return [tree] if isinstance(tree, str) else leaves(tree[2]) + leaves(tree[3])


def to_dis(tree, spell=str, rename=str, role="Root", label=None, first=1):
    """``spell`` rewrites each EDU's text, and ``rename`` each label."""
    parent = "" if label is None else f" (rel2par {label})"
    if isinstance(tree, str):
        return f"( {role} (leaf {first}){parent} (text _!{spell(tree)}_!) )\n"
    nuclearity, relation, left, right = tree
    lines = [f"( {role} (span {first} {first + len(leaves(tree)) - 1}){parent}\n"]
    for child, letter, start in zip(
        (left, right), nuclearity, (first, first + len(leaves(left))), strict=True
    ):
        child_label = "span" if letter == "N" and nuclearity != "NN" else rename(relation)
        lines.append(
            to_dis(child, spell, rename, "Nucleus" if letter == "N" else "Satellite", child_label, start)
        )
    return "".join(lines) + ")\n"


def to_conllu(name, sentences):
    lines = [f"# newdoc id = {name}"]
    for number, edus in enumerate(sentences):
        lines += ["# newpar"] * (number % 4 == 0)
        lines += [f"# sent_id = {name}-{number + 1}", f"# text = {' '.join(edus)}"]
        words = [(word, index == 0) for edu in edus for index, word in enumerate(_tokens(edu))]
        for index, (word, starts_edu) in enumerate(words, 1):
            lines.append("\t".join([str(index), word, *"_______", "Discourse=x" if starts_edu else "_"]))
        lines.append("")
    return "\n".join(lines) + "\n"


def write_gum_document(folder, name, sentences, tree):
    write(Path(folder, "dep", f"{name}.conllu"), to_conllu(name, sentences))
    write(Path(folder, "rst", "lisp_binary", f"{name}.dis"), to_dis(tree, lambda edu: " ".join(_tokens(edu))))


def write_gum(folder):
    """Writes 40 train, 10 dev and 20 test sentences, and returns the folder."""
    listing = ["# Splits"]
    for split, names in GUM_DOCUMENTS.items():
        listing += ["", f"## {split}", "", *(f"  * {name}" for name in names)]
        for name in names:
            write_gum_document(folder, name, *invent_document(name))
    write(Path(folder, "splits.md"), "\n".join(listing) + "\n")
    return Path(folder)


def write_rstdt(folder):
    """Writes 40 train, 10 validation and 20 test sentences in the LDC layout, and returns the folder."""
    for part, names in RSTDT_DOCUMENTS.items():
        for name in names:
            sentences, tree = invent_document(name)
            lines = [" ".join(edus) for edus in sentences]
            if name.startswith("file"):  # Hard-wrapped, with an indent at each sentence.
                raw = "".join(f"  {line.replace(' the ', chr(10) + 'the ', 1)}\n" for line in lines)
            else:
                raw = "".join(line + (" \n\n" if n % 4 == 3 else "\n") for n, line in enumerate(lines))
            path = rstdt_path(folder, part, name)
            write(path, raw)
            write(f"{path}.edus", "".join(f"    {edu} \n" for edu in leaves(tree)))
            write(f"{path}.dis", to_dis(tree, rename=RSTDT_LABELS.__getitem__))
    return Path(folder)


def rstdt_path(folder, part, name):
    return Path(folder, "data", "RSTtrees-WSJ-main-1.0", part, name)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8", newline="")


def _tokens(text):
    return re.findall(r"\w+|\S", text)


def _capitalized(tree):
    if isinstance(tree, str):
        return tree[0].upper() + tree[1:]
    return (*tree[:2], _capitalized(tree[2]), tree[3])
