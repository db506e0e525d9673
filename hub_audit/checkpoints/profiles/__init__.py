"""Profiles: small tables of rules that say what a checkpoint of one kind could do."""
