"""What the wrong answers mean: which go together, what to revise, and how each class differs."""
