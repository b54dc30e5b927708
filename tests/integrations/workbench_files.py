"""Invented files for the workbench."""

from tests.document.examples import document

# A list of three, labels that no model has, a marker, and a secondary edge.
RS4 = """<rst><header><relations>
<rel name="reason" type="rst"/><rel name="upshot" type="rst"/><rel name="aside" type="rst"/>
<rel name="row" type="multinuc"/><rel name="series" type="multinuc"/>
</relations><sigtypes><sig type="dm" subtypes="dm"/></sigtypes></header><body>
<segment id="1" parent="6" relname="span">We left 🚢 early</segment>
<segment id="2" parent="1" relname="reason">because it rained .</segment>
<segment id="3" parent="7" relname="row">The cook stayed home ,</segment>
<segment id="4" parent="7" relname="row">the pilot waited</segment>
<segment id="5" parent="7" relname="row">and the clerk sold the boat .</segment>
<group id="6" type="span" parent="8" relname="span"/>
<group id="7" type="multinuc" parent="6" relname="upshot"/>
<group id="8" type="span"/>
<secedges><secedge id="5-2" source="5" target="2" relname="aside"/></secedges>
<signals><signal source="2" type="dm" subtype="dm" tokens="5"/></signals>
</body></rst>"""


def long_document(sentences=100):
    """About 15 words a sentence, under a balanced tree whose links are doubtful."""
    edus = [
        [f"The farmer opened door {n} of the shop", "because the pilot had waited there too."]
        for n in range(sentences)
    ]
    relations = [(2 * n, 2 * n + 1, 2 * n + 2, "NS", "causal-cause") for n in range(sentences)]
    pending = [(0, sentences)]
    while pending:
        start, end = pending.pop()
        if end - start > 1:
            middle = (start + end) // 2
            relations.append((2 * start, 2 * middle, 2 * end, "NS", "elaboration-additional"))
            pending += [(start, middle), (middle, end)]
    result = document(edus, relations, gap="\n\n")
    for node in result.nodes():
        node.score = node.score and (0.9 if node.end - node.start == 2 else 0.2)
    return result
