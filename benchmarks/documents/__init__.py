"""Invoices, receipts, orders and letters. They are model-written and model-labelled, and every name is fictional."""
