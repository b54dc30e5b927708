"""The linker, which joins the trees of sentences into one tree for a document."""
