"""Renders tables and notes as text, HTML or Markdown. It knows no result class."""
