"""The results. Each public class reads a body, which holds the counts of any number of groups."""
