"""Questions, answered in SQL from the index alone. They return data, and print nothing."""
