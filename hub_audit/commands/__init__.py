"""The commands of `hub-audit`."""
