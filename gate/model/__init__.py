"""The data and its file formats. Nothing here reads a file or the clock."""
