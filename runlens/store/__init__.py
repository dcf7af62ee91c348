"""The index: its schema, connections and writer. It knows no file format."""
