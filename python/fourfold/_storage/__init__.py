"""The stored state that JSON and pickle share."""
