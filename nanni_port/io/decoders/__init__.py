"""One file's bytes as an image: a module for each kind of file."""
