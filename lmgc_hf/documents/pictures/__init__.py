"""The classic RST diagram, as SVG and as an HTML page."""
