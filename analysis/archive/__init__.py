"""A study's shareable results as a folder of plain CSV and JSON."""
