"""A lane is one source, its memories and its sink: the unit that fails and recovers as a whole."""
