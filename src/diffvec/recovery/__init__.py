"""Arrays in, arrays out: gap frames, windows, history and barriers."""
