"""The steps of a run. Each leaves its result in a folder of its own."""
