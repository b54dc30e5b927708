"""The steps of a run. Each takes the ``Job``, and starts from a backbone or from the source's own part."""
