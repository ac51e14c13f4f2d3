"""What diffvec raises and warns with."""


class DiffvecError(ValueError):
    """Input that cannot be used. The message names the cause and the fix."""


class ModelFileError(DiffvecError):
    """A model file that is damaged, foreign, or written by a newer release."""


class DiffvecWarning(UserWarning):
    """Part of the input was kept but could not be used."""
