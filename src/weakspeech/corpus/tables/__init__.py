"""Tables: CSV, TSV, Excel and JSON Lines, read as cells of text and written back."""
