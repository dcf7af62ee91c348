"""The producers. `catalog.py` lists them."""
