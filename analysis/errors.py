"""The one exception that users are meant to read."""


class InputError(ValueError):
    """Something is wrong with a file or a setting. The message gives the place and the remedy."""
