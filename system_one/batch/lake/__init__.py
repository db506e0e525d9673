"""A batch from a folder of files to a folder of Parquet parts, in one process or on many."""
