"""What every layer uses: labels, numbers as arguments, type names and warnings."""
