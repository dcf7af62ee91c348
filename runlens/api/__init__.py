"""`Index`, and the work behind its methods that joins more than one layer."""
