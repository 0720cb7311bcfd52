"""Results as a reader sees them: text, tables and pictures, for Jupyter and for Quarto."""
