"""What an audit needs, with no torch: the manifest, the files that it lists, and where they are read from."""
