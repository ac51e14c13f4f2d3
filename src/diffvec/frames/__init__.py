"""Tables to arrays and back: columns, gaps, new rows and provenance."""
