"""From containers to columns, and from options to a Spec."""
