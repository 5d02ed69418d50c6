"""Rating sheets, their raters and their scale."""
