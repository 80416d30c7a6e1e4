"""The text format of SVMlight and LIBSVM: a label, then INDEX:VALUE for each value that is not 0."""
