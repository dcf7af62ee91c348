"""Answers as text. No database, and no producer."""
