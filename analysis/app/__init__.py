"""The local app: a page over the reader, `Results` and the report. It computes nothing itself."""
