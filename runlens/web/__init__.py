"""The pages: one set of templates and scripts, served live or written into a report."""
