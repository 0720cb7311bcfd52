"""What the chapters cite. Every module here is a name in every chapter.

A `@finding` takes the `Work`, and is slow and cached. Any other function takes the `Findings`, and
gives a value, a decision, a `Table` or `Plot`s. None gives a sentence.
"""
