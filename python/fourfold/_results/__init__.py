"""What results do with their counts: check a request, and describe themselves."""
