"""The methods that rescore a camera's boxes against what it has seen."""
