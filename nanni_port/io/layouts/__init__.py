"""The ways that a data set is laid out: class folders, manifests and array files."""
