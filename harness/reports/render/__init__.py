"""Drawing a report as HTML, SVG, CSV, Markdown or LaTeX."""
