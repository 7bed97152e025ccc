"""mgate tests an agent memory store and seals a report that anyone can verify and replay."""

from mgate.protocol.errors import InputError, MgateError, ProtocolError

__version__ = "1.2.0"
__all__ = [
    "Endpoint",
    "InputError",
    "LayerResult",
    "MgateError",
    "ProtocolError",
    "Result",
    "__version__",
    "diff",
    "load",
    "run",
]

# Every adapter's process and every command imports this file, so it loads neither the harness nor `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from mgate.api import Endpoint, LayerResult, Result, diff, load, run
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'mgate' has no attribute {name!r}")
        from mgate import api

        return getattr(api, name)

    def __dir__():
        return sorted({*globals(), *__all__})
