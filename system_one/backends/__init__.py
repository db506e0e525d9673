"""Kinds of backbone. Each takes a state and questions, and gives readings: `base` says how."""
