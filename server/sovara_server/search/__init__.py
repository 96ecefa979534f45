"""From an index and a query to a ranked answer that fits its budget. Nothing here does any I/O."""
