"""How training tells its caller how far it is."""


class Progress:
    """Says nothing. The command line overrides it."""

    def update(self, stage: str, fraction: float) -> None:
        """`fraction` estimates the share of the stage that is done."""

    def compiling(self) -> None:
        """Called, from any thread, each time that a kernel has to be compiled."""
