"""Long-term memory for AI agents. Programs and plugins import everything from here.

The names are listed in `exports.py`. They are loaded on first use, so that the `hipocampo` command
can ask a running server without loading the kernel.
"""

TYPE_CHECKING = False  # Type checkers take this as true, and importing `typing` is slow.

if TYPE_CHECKING:
    from hipocampo.exports import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        exports = import_module("hipocampo.exports")
        if name != "__all__" and name not in exports.__all__:
            raise AttributeError(f"module 'hipocampo' has no attribute {name!r}")
        return globals().setdefault(name, getattr(exports, name))

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()} - {"TYPE_CHECKING"})
