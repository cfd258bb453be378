"""The package's own exception."""


class Error(OSError):
    """A library could not be loaded, or one of its calls failed. `errno` is the cause."""

    def __str__(self) -> str:
        return self.strerror or super().__str__()
