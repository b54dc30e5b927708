"""Invented documents, model-labelled with GUM's relations before any bundled model saw them.

A tree is an EDU, or its nuclearity, its label and its two halves. A pilcrow starts a paragraph.
"""

from functools import reduce
from itertools import accumulate, pairwise

from lmgc_hf import Document
from lmgc_hf.document.edus import edus_at
from lmgc_hf.document.trees import build_forest
from lmgc_hf.text.words import space_between, trimmed
from tests.corpora import leaves
from tests.data.sentences import analysis


def ns(label, nucleus, satellite):
    return "NS", label, nucleus, satellite


def sn(label, satellite, nucleus):
    return "SN", label, satellite, nucleus


def nn(label, *nuclei):
    return reduce(lambda right, left: ("NN", label, left, right), reversed(nuclei))


NEWS = sn(
    "organization-heading",
    "Harbour bridge to close for repairs",
    ns(
        "elaboration-additional",
        ns(
            "explanation-justify",
            sn(
                "attribution-positive",
                "¶The city council said on Monday",
                ns(
                    "purpose-goal",
                    "that it would close the harbour bridge in March",
                    "to replace its corroded cables.",
                ),
            ),
            nn(
                "same-unit",
                ns("elaboration-attribute", "The bridge,", "which opened in 1932,"),
                "has failed two inspections.",
            ),
        ),
        ns(
            "evaluation-comment",
            sn(
                "adversative-concession",
                "¶Although a ferry will run every twenty minutes,",
                sn("attribution-positive", "shop owners fear", "that customers will stay away."),
            ),
            ns("attribution-positive", '"This is a terrible time for us,"', "said one baker."),
        ),
    ),
)
HOW_TO = sn(
    "organization-heading",
    "How to revive a wilted plant",
    nn(
        "joint-sequence",
        ns(
            "elaboration-additional",
            ns("mode-means", "¶Check the soil", "by pushing a finger into it."),
            sn("contingency-condition", "If it feels dry,", "stand the pot in a bowl of water."),
        ),
        sn(
            "context-circumstance",
            "¶When the surface turns dark,",
            nn("joint-sequence", "lift the pot out", "and let it drain."),
        ),
        ns(
            "explanation-motivation",
            ns("context-circumstance", "¶Keep the plant in the shade", "until its leaves recover."),
            ns("elaboration-attribute", "Strong sun can kill a plant", "that is already weak."),
        ),
    ),
)
LIFE = ns(
    "elaboration-additional",
    ns(
        "elaboration-attribute",
        "Edith Marlow was a Welsh engineer",
        "who designed pumps for flooded mines.",
    ),
    nn(
        "joint-sequence",
        sn(
            "causal-cause",
            "¶Because no college would admit her,",
            "she learned mathematics from her uncle.",
        ),
        nn("joint-sequence", "In 1911 she moved to Cardiff", "and opened a small workshop."),
        sn(
            "adversative-concession",
            "Her first pump broke within a week,",
            "but the second ran for thirty years.",
        ),
        sn(
            "context-circumstance",
            "¶After she retired,",
            ns("purpose-attribute", "she set up a fund", "to train young women."),
        ),
    ),
)
ESSAY = sn(
    "topic-question",
    "Should schools start later?",
    ns(
        "explanation-evidence",
        sn("attribution-positive", "I believe", "that they should."),
        nn(
            "joint-list",
            ns(
                "causal-result",
                "¶Teenagers fall asleep late,",
                "so many of them arrive exhausted.",
            ),
            sn(
                "attribution-positive",
                "Surveys also show",
                nn(
                    "adversative-contrast",
                    "that rested pupils take part in class,",
                    "whereas tired ones stay silent.",
                ),
            ),
        ),
    ),
)
STORY = nn(
    "joint-sequence",
    sn("context-circumstance", "As the train slowed,", "Anna reached for her bag."),
    ns(
        "elaboration-additional",
        ns("elaboration-attribute", "On the platform stood a man", "holding a yellow umbrella."),
        ns("mode-manner", "He waved at her", "as if they were old friends."),
    ),
    sn(
        "attribution-negative",
        "¶She did not know",
        nn("joint-disjunction", "whether she should smile", "or walk on."),
    ),
    ns("purpose-goal", "Then he stepped aside", "to let his daughter pass."),
)
RUSSIAN = sn(
    "organization-heading",
    "Новая библиотека",
    ns(
        "elaboration-additional",
        sn(
            "attribution-positive",
            "¶Мэр сообщил,",
            ns("elaboration-attribute", "что в городе откроется библиотека,", "которую строили пять лет."),
        ),
        nn(
            "joint-list",
            ns("causal-cause", "Работы затянулись,", "потому что не хватало денег."),
            sn(
                "contingency-condition",
                "Если читателей будет много,",
                ns("purpose-goal", "город купит автобус,", "чтобы возить книги по сёлам."),
            ),
        ),
    ),
)
CHINESE = nn(
    "joint-sequence",
    sn("causal-cause", "因为昨天下了大雨，", "学校取消了比赛。"),
    sn("adversative-concession", "虽然学生们很失望，", "但是没有人抱怨。"),
    sn(
        "attribution-positive",
        "校长表示，",
        sn("contingency-condition", "如果下周天气好，", "比赛就会重新举行。"),
    ),
)


def document(tree):
    text, lengths = "", []
    for edu in leaves(tree):
        piece = edu.replace("¶", "\n\n") if "¶" in edu or not text else space_between(text, edu) + edu
        text += piece
        lengths.append(len(piece))
    spans = [trimmed(text, *span) for span in pairwise(accumulate(lengths, initial=0))]
    roots = build_forest(analysis(tree).tree, len(spans))
    return Document(text=text, edus=edus_at(text, spans, ()), roots=roots).with_sentences()


ENGLISH = [document(tree) for tree in (NEWS, HOW_TO, LIFE, ESSAY, STORY)]
OTHER_LANGUAGES = [document(tree) for tree in (RUSSIAN, CHINESE)]
