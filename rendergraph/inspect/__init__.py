"""Plans as text, drawings and reports."""
