"""Step 2: every guess about a file's layout, as settings that a study could state.

`distractors init` writes them down and every other command just uses them. Whatever the study
states is left as it is.
"""
