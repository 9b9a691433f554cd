"""What users call: the verbs, `Tally` and the comparisons."""
