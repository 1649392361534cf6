"""Loads the enabled plugins, checks that they fit together, and builds parts on first use."""

from __future__ import annotations

import logging
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from importlib.metadata import EntryPoint, entry_points
from inspect import ismodule
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import pluggy
from pydantic import ValidationError
from stevedore.named import NamedExtensionManager

from hipocampo.core import hooks
from hipocampo.core.assembly.offers import Kind, Offer, Options, Service, T
from hipocampo.core.errors import ConfigError, describe_invalid, suggest

if TYPE_CHECKING:
    from hipocampo.core.kernel import Kernel

ENTRY_POINT_GROUP = "hipocampo.plugins"
_NOT_OFFERS = {"migrations", "requires", "hookspecs"}

log = logging.getLogger(__name__)


def _import_plugins(names: list[str]) -> dict[str, object]:
    def broken(_manager: object, entry: EntryPoint, error: BaseException) -> None:
        raise ConfigError(f"Plugin {entry.name!r} cannot be imported: {error}") from error

    found: NamedExtensionManager[object] = NamedExtensionManager(
        ENTRY_POINT_GROUP,
        names,
        on_load_failure_callback=broken,
        on_missing_entrypoints_callback=None,
    )
    plugins: dict[str, object] = {}
    for extension in found:
        if extension.name in plugins:
            raise ConfigError(f"Two installed packages have a plugin named {extension.name!r}.")
        plugins[extension.name] = extension.plugin
    return plugins


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """Skip a module's unmarked names, which pluggy is slow to inspect."""
        if ismodule(plugin) and not hasattr(vars(plugin).get(name), "hipocampo_impl"):
            return None
        return super().parse_hookimpl_opts(plugin, name)


class _Guard(NamedTuple):
    """Calls one plugin's listener, and logs what it raises."""

    function: Callable[..., object]
    plugin: str

    def __call__(self, *arguments: object) -> None:
        try:
            self.function(*arguments)
        except Exception:
            log.exception("Plugin %r failed in %s", self.plugin, self.function.__name__)


class Registry:
    """The plugins of one kernel, and what they offer by kind: "phases", "tools" and so on."""

    def __init__(self, kernel: Kernel, extra_plugins: Mapping[str, object]) -> None:
        self._kernel = kernel
        self._settings = kernel.settings
        self._manager = _Manager("hipocampo")
        self._offers: dict[str, dict[str, Offer[Any]]] = {}
        self._parts: dict[tuple[str, str], Any] = {}
        self._building: dict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)
        self.hook = self._manager.hook
        self.offered_by: dict[tuple[str, str], str] = {}
        self.switched_off = {name for name, on in self._settings.plugins.items() if not on}
        self._register(extra_plugins)
        self._collect_offers()
        self._check_requirements()
        self._check_tables()

    def offers(self, kind: str) -> Mapping[str, Offer[Any]]:
        """The offers of a kind: first those that `[order]` lists, then as in `[plugins]`."""
        return self._offers.get(kind, {})

    def require(self, kind: str, name: str) -> Offer[Any]:
        """Return the named offer, or raise a `ConfigError` that suggests what was meant."""
        offers = self.offers(kind)
        if name in offers:
            return offers[name]
        hint = suggest(name, offers)
        if name in self.switched_off:
            hint = f"Switch it on with `hipocampo plugins enable {name}`, or choose another."
        raise ConfigError(f"No enabled plugin offers {name!r} among {kind}. {hint}")

    def options(self, kind: str, name: str, **flags: Any) -> Options:
        """An offer's options, from `flags`, the environment and plugins.toml, in that order."""
        model = self.require(kind, name).options
        table = (self._settings.model_extra or {}).get(kind, {}).get(name, {})
        prefix = variable_prefix(kind, name)
        for variable in os.environ:
            option = variable.removeprefix(prefix).lower()
            if variable.startswith(prefix) and option not in model.model_fields:
                raise ConfigError(f"{variable} is unknown. {suggest(option, model.model_fields)}")
        if model is Options and not table:  # Most offers have none, and reading them is slow.
            return model.model_construct().model_copy(update=flags)
        try:
            return model(_env_prefix=prefix, **table).model_copy(update=flags)
        except ValidationError as error:
            problem = describe_invalid(error, model.model_fields)
        except ValueError as error:  # A variable should hold JSON and does not.
            problem = str(error)
        raise ConfigError(f"Bad option in [{kind}.{name}]. {problem}")

    def build(self, kind: Kind[T], name: str, **flags: Any) -> T:
        """A new instance of an offered part."""
        offer: Offer[T] = self.require(kind, name)
        return offer.factory(self._kernel, self.options(kind, name, **flags))

    @overload
    def get(self, kind: Kind[T], name: str) -> T: ...
    @overload
    def get(self, kind: str, name: str) -> object: ...
    def get(self, kind: str, name: str) -> object:
        """This kernel's one instance of an offered part."""
        if (kind, name) not in self._parts:
            self.require(kind, name)
            with self._building[kind, name]:
                if (kind, name) not in self._parts:
                    self._parts[kind, name] = self.build(Kind[object](kind), name)
        return self._parts[kind, name]

    def all(self, kind: Kind[T]) -> dict[str, T]:
        """Every offered part of a kind, by name."""
        return {name: self.get(kind, name) for name in self.offers(kind)}

    def part(self, offer: Offer[T]) -> T:
        """The part built from this offer. This is how a plugin reaches its own parts."""
        for kind, offers in self._offers.items():
            if offers.get(offer.name) is offer:
                return self.get(Kind[T](kind), offer.name)
        raise ConfigError(f"No enabled plugin makes this offer of {offer.name!r}.")

    def service(self, service: Service[T]) -> T | None:
        """What another plugin offers under this key, or None if no enabled plugin does."""
        offered = service.name in self.offers("services")
        return self.get(Kind[T]("services"), service.name) if offered else None

    def answers(self, hook: str) -> Iterator[tuple[str, Any]]:
        """Each plugin's answer to a hook without parameters, in the order of `[plugins]`."""
        for implementation in reversed(getattr(self.hook, f"hipocampo_{hook}").get_hookimpls()):
            plugin = implementation.plugin_name
            try:
                answer = implementation.function()
            except Exception as error:
                raise ConfigError(
                    f"Plugin {plugin!r} fails in hipocampo_{hook}: {error}"
                ) from error
            yield plugin, answer

    def announce(self, event: str, **details: Any) -> None:
        """Call the hook for an event that has happened. A listener's failure is only logged."""
        hook: pluggy.HookCaller = getattr(self.hook, f"hipocampo_{event}")
        for listener in hook.get_hookimpls():
            # pluggy would stop at the first failure, so each listener catches its own.
            if not (listener.wrapper or listener.hookwrapper or type(listener.function) is _Guard):
                listener.function = _Guard(listener.function, listener.plugin_name)  # type: ignore[misc, assignment]
        try:
            hook(**details)
        except Exception:
            log.exception("A wrapper failed in %s", hook.name)

    def _register(self, extra_plugins: Mapping[str, object]) -> None:
        listed = dict.fromkeys([*self._settings.plugins, *extra_plugins])
        enabled = [name for name in listed if name not in self.switched_off]
        plugins = _import_plugins([name for name in enabled if name not in extra_plugins])
        plugins.update(extra_plugins)
        if absent := listed.keys() - plugins.keys():
            installed = entry_points(group=ENTRY_POINT_GROUP).names
            for name in absent - installed:
                # A disabled plugin may have been uninstalled. Only a likely typo is an error.
                if name in enabled or get_close_matches(name, installed, cutoff=0.8):
                    hint = suggest(name, installed)
                    raise ConfigError(f"Plugin {name!r} is not installed. {hint}")
        self._manager.add_hookspecs(hooks)
        try:
            for name in reversed(enabled):  # pluggy calls the last one registered first.
                self._manager.register(plugins[name], name)
            for _, specs in self.answers("hookspecs"):
                self._manager.add_hookspecs(specs)
            self._manager.check_pending()
        except (pluggy.PluginValidationError, ValueError) as error:
            raise ConfigError(f"A plugin does not fit the hooks: {error}") from None

    def _collect_offers(self) -> None:
        for hook_name, caller in vars(self.hook).items():
            kind = hook_name.removeprefix("hipocampo_")
            if kind in _NOT_OFFERS or caller.spec is None or caller.spec.argnames:
                continue
            offers: dict[str, Offer[Any]] = {}
            for plugin, answer in self.answers(kind):
                if not isinstance(answer, list | tuple) or not all(
                    isinstance(offer, Offer) for offer in answer
                ):
                    raise ConfigError(f"{hook_name} of {plugin!r} must return a list of offers.")
                for offer in answer:
                    if offer.name in offers:
                        raise ConfigError(
                            f"{offer.name!r} is offered twice among {kind}, by plugins "
                            f"{self.offered_by[kind, offer.name]!r} and {plugin!r}. Disable one."
                        )
                    offers[offer.name] = offer
                    self.offered_by[kind, offer.name] = plugin
            first = [name for name in self._settings.order.get(kind, []) if name in offers]
            self._offers[kind] = {name: offers[name] for name in [*first, *offers]}

    def _check_requirements(self) -> None:
        present = {name for _, name in self.offered_by}
        for plugin, needs in self.answers("requires"):
            for need in needs:
                if need not in present and not self._manager.has_plugin(need):
                    raise ConfigError(
                        f"Plugin {plugin!r} needs {need!r}. Enable {need!r} or disable {plugin!r}."
                    )

    def _check_tables(self) -> None:
        """Find misspelt names now, rather than when their part is first used."""
        tables = self._settings.model_extra or {}
        for kind, names in [*tables.items(), *self._settings.order.items()]:
            if kind not in self._offers:
                known = [*self._offers, *type(self._settings).model_fields]
                raise ConfigError(f"The setting {kind!r} is unknown. {suggest(kind, known)}")
            if kind in tables and not (
                isinstance(tables[kind], dict)
                and all(isinstance(table, dict) for table in tables[kind].values())
            ):
                raise ConfigError(f"Options for {kind} go in a table named [{kind}.NAME].")
            for name in set(names) - self.switched_off:
                self.require(kind, name)
        variables = [name for name in os.environ if name.startswith("HIPOCAMPO_")]
        for kind, name in self.offered_by:
            prefix = variable_prefix(kind, name)
            if name in tables.get(kind, {}) or any(each.startswith(prefix) for each in variables):
                self.options(kind, name)


def variable_prefix(kind: str, name: str) -> str:
    """The prefix of the environment variables that set an offer's options."""
    return f"HIPOCAMPO_{kind}__{name}__".upper().replace("-", "_").replace(" ", "_")
