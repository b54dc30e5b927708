"""Fixed facts about the RST Discourse Treebank: its relation classes, split and footnotes."""

import re

from lmgc_hf.document.trees import SPAN

# The 18 classes of Carlson and Marcu's (2001) manual, each with its members that have another name.
_MEMBERS = {
    "attribution": "attribution-negative",
    "background": "circumstance",
    "cause": "cause-result consequence result",
    "comparison": "analogy preference proportion",
    "condition": "contingency hypothetical otherwise",
    "contrast": "antithesis concession",
    "elaboration": (
        "definition elaboration-additional elaboration-general-specific elaboration-object-attribute "
        "elaboration-part-whole elaboration-process-step elaboration-set-member example"
    ),
    "enablement": "purpose",
    "evaluation": "comment conclusion interpretation",
    "explanation": "evidence explanation-argumentative reason",
    "joint": "disjunction list",
    "manner-means": "manner means",
    "same-unit": "",
    "summary": "restatement",
    "temporal": "inverted-sequence sequence temporal-after temporal-before temporal-same-time",
    "textual-organization": "textualorganization",
    "topic-change": "topic-drift topic-shift",
    "topic-comment": "comment-topic problem-solution question-answer rhetorical-question statement-response",
}
_CLASSES = {label: name for name, members in _MEMBERS.items() for label in (name, *members.split())}

# The Penn Treebank's names for the five documents that RST-DT calls fileN.
TREEBANK_NAMES = {
    "file1": "wsj_0764",
    "file2": "wsj_0430",
    "file3": "wsj_0766",
    "file4": "wsj_0778",
    "file5": "wsj_2172",
}
# The 40 documents of TRAINING that RSTFinder's seeded shuffle (Heilman and Sagae, 2015) holds out.
VALIDATION_DOCUMENTS = frozenset(
    f"wsj_{number:04}"
    for number in (
        *(601, 609, 611, 618, 642, 683, 686, 764, 1106, 1110, 1127, 1128, 1134, 1135, 1159, 1163, 1185),
        *(1198, 1301, 1311, 1323, 1329, 1330, 1343, 1356, 1362, 1366, 1374, 1375, 1378, 1381, 1393, 1934),
        *(1944, 1970, 1984, 2326, 2343, 2358, 2393),
    )
)
# How many final EDUs are a correction, source line or address, which the Penn Treebank lacks.
FOOTNOTE_EDUS = {
    "wsj_0603": 2,
    "wsj_0605": 3,
    "wsj_0608": 4,
    "wsj_0609": 1,
    "wsj_0611": 2,
    "wsj_0614": 7,
    "wsj_0694": 1,
    "wsj_0696": 2,
    "wsj_1107": 1,
    "wsj_1377": 1,
    "wsj_1382": 2,
    "wsj_1970": 2,
    "wsj_2352": 1,
}
# Documents, and sentences of tasks a, b and c, in section 5.1.1 and Table 1 of the LMGC paper.
PAPER_COUNTS = {
    "train": {"documents": 307, "a": 6768, "b": 4524},
    "validation": {"documents": 40, "a": 905, "b": 636, "c": 861},
    "test": {"documents": 38, "a": 991, "b": 602, "c": 951},
}


def relation_class(label: str) -> str | None:
    """The class of a label as the corpus spells it, such as ``Consequence-n-e``; None for any other."""
    base = re.sub(r"(?:-[ens])+$", "", label.lower())
    return SPAN if base == SPAN else _CLASSES.get(base)
