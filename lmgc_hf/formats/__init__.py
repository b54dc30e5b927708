"""Reading, writing and drawing documents. ``registry`` has the table of formats."""
