"""A report's parts as HTML, Markdown, LaTeX, PNG and PDF."""
