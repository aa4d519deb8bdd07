"""The errors that users are meant to see."""


class InputError(ValueError):
    """Something the user can put right. The message names the file, the place and the cause.

    Examples
    --------
    >>> from annotator import open_collection
    >>> open_collection("absent.csv")
    Traceback (most recent call last):
    annotator.errors.InputError: absent.csv: no such file or folder.
    """


class UnwritableError(Exception):
    """The source's form cannot hold a change. The message gives the cause and any way out."""
