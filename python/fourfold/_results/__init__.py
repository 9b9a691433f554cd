"""The public results. Each is a view of a `Counted`, and derives its metrics when it is asked."""
