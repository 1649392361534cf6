"""A LangGraph store that is kept in Hipocampo. It needs the extra `langgraph`."""

from importlib.util import find_spec

if find_spec("langgraph") is None:
    raise ModuleNotFoundError(
        'The LangGraph store needs an extra: in Hipocampo\'s folder, `pip install ".[langgraph]"`.',
        name="langgraph",
    )

from hipocampo.plugins.targets.langgraph.store import HipocampoStore

__all__ = ["HipocampoStore"]
