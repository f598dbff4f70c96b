"""Objects as records: trees of JSON values, plain arrays and QPY bytes, under stable tags.

Saved files and the experiments' configs both hold these. Tags and field names are part of the file
format (``docs/file-format.rst``): when a class changes, its schema changes, and not the record.
"""
