"""Statistics on numbers and NumPy arrays, which know no result class and no container."""
