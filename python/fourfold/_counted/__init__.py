"""What a count gives, and how counts are picked, pooled, added and stored. It knows no metric."""
