"""The ways to rescore a camera's boxes, which the setting `method` chooses among."""
