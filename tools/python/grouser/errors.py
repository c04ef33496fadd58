"""The exceptions that grouser raises. Their messages are those of the command line."""


class Error(Exception):
    """The base of all of grouser's exceptions."""


class InputError(Error, ValueError):
    """A file, a setting or an argument is invalid."""


class UnknownNameError(InputError, KeyError):
    """There is no signal, key or built-in of that name."""

    def __str__(self) -> str:
        # A KeyError would show its message in quotes.
        return Exception.__str__(self)


class DivergenceError(Error, RuntimeError):
    """A step failed. Reset or restore the simulation before stepping it again."""
