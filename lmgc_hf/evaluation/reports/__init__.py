"""An evaluation's results as tables, figures and a Markdown page."""
