"""Each backend beside the fastest other way to run the same weights, in CPU time on one thread."""
