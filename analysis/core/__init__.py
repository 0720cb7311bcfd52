"""What every analysis shares: inference, strata, copied rows, and what may be disclosed."""
