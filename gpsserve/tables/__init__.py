"""Users' files and frames in, score files out."""
