"""Every expected failure. A message is one line that names the cause and, where there is one, the fix."""


class FactboundError(Exception):
    """The root of Factbound's errors."""


class UsageError(FactboundError):
    """The caller asked for something that cannot be done as asked."""


class MissingExtraError(FactboundError):
    """A feature needs packages that are not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        from importlib.metadata import requires

        # The packages are named because an install from a wheel or a URL has no folder to install from.
        required = (line.partition(";") for line in requires("factbound") or ())
        packages = " ".join(f'"{name}"' for name, _, marker in required if f"'{extra}'" in marker)
        super().__init__(
            f"{feature} needs the {extra} extra. In Factbound's environment, run: pip install {packages}"
        )


class UnreadableError(FactboundError):
    """A file, page or picture cannot be read."""


class OutageError(FactboundError):
    """A service that we depend on did not answer. Never the same as an empty result."""


class ReplyError(FactboundError):
    """A model answered, but not in the form that was asked for."""


class ContextOverflowError(FactboundError):
    """A prompt does not fit the model's context."""


class BudgetSpentError(FactboundError):
    """A cap on time, tokens or cost was reached."""
