"""Find the installed plugins. One that is broken is reported, and stops no other."""

import inspect
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from ntm_nwb.errors import NtmError, listing, suggestion
from ntm_nwb.plugin import hooks
from ntm_nwb.plugin.bases import Connectivity, Plugin, Reducer, TopicModel, WordEncoder

KINDS: dict[str, tuple[str, type[Plugin]]] = {
    "words": ("ntm_word_encoders", WordEncoder),
    "topics": ("ntm_topic_models", TopicModel),
    "connectivity": ("ntm_connectivity", Connectivity),
    "reducer": ("ntm_reducers", Reducer),
}


@dataclass(frozen=True)
class Entry:
    """A plugin class, and where it came from."""

    kind: str
    name: str
    plugin: type[Plugin]
    package: str
    version: str

    @property
    def description(self) -> str:
        return " ".join((self.plugin.__doc__ or "").split())


@dataclass
class Registry:
    """What the installed packages announce."""

    entries: list[Entry] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # by entry point

    def get(self, kind: str, name: str) -> Entry:
        if clash := self.clashes().get((kind, name)):
            raise NtmError(clash)
        known = {entry.name: entry for entry in self.entries if entry.kind == kind}
        if name not in known:
            broken = f" These failed to load: {listing(self.failures)}." if self.failures else ""
            raise NtmError(
                f'no {kind} plugin "{name}".\nInstalled: {listing(known)}.'
                f"{suggestion(name, known)}{broken} See: ntm plugins"
            )
        return known[name]

    def named(self, name: str) -> list[Entry]:
        """The plugins of this name, whatever their kind."""
        kinds = dict.fromkeys(entry.kind for entry in self.entries if entry.name == name)
        if not kinds:
            known = [entry.name for entry in self.entries]
            broken = "".join(f"\n{key} failed to load: {why}" for key, why in self.failures.items())
            raise NtmError(
                f'no plugin "{name}".\nInstalled: {listing(known)}.{suggestion(name, known)} '
                f"A new one needs pip install first.{broken}"
            )
        return [self.get(kind, name) for kind in kinds]

    def clashes(self) -> dict[tuple[str, str], str]:
        """A message for each name that several packages announce."""
        packages: dict[tuple[str, str], list[str]] = {}
        for entry in self.entries:
            packages.setdefault((entry.kind, entry.name), []).append(entry.package)
        return {
            (kind, name): f'the {kind} plugin "{name}" is in both {" and ".join(owners)}.\n'
            "Uninstall one of them."
            for (kind, name), owners in packages.items()
            if len(owners) > 1
        }

    def make(self, kind: str, plugin: Any, keywords: dict[str, Any]) -> Any:
        """A plugin by name, set up with the ``<name>_<field>`` keywords, which it takes away."""
        if isinstance(plugin, KINDS[kind][1]):
            return plugin
        if not isinstance(plugin, str):
            raise NtmError(
                f"{plugin!r} is not a {kind} plugin.\n"
                f"Give a name, or an instance of a {KINDS[kind][1].__name__}."
            )
        cls, prefix = self.get(kind, plugin).plugin, plugin.replace("-", "_") + "_"
        own = [name for name in cls.model_fields if prefix + name in keywords]
        return cls.parse({name: keywords.pop(prefix + name) for name in own}, prefix)

    def idle(self, keywords: Mapping[str, Any]) -> dict[str, Entry]:
        """Those of the keywords that set up a plugin, each with that plugin."""
        return {
            keyword: entry
            for entry in self.entries
            for name in entry.plugin.model_fields
            if (keyword := f"{entry.name}_{name}".replace("-", "_")) in keywords
        }

    def refuse_idle(self, keywords: Mapping[str, Any]) -> None:
        """Keywords that are left after ``make`` may belong to a plugin that was not chosen."""
        for keyword, entry in self.idle(keywords).items():
            option = "--words" if entry.kind == "words" else "--method"
            raise NtmError(
                f'--{keyword.replace("_", "-")} sets up "{entry.name}", which was not '
                f"chosen by name.\nAdd {option} {entry.name}, or leave it out."
            )

    def restore(self, record: Mapping[str, Any]) -> Any:
        """The plugin that ``describe`` gave this record of."""
        kind, name, package = record["kind"], record["name"], record["package"]
        if not any((entry.kind, entry.name) == (kind, name) for entry in self.entries):
            remedy = (
                f"Install {package} {record['version']}"
                if record["version"]
                else "It was given as an instance; fit again with it installed as a package"
            )
            raise NtmError(
                f'this result needs the {kind} plugin "{name}" of {package}, which is not '
                f"installed or failed to load.\n{remedy}. See: ntm plugins"
            )
        return self.get(kind, name).plugin.parse(record["parameters"])

    def describe(self, plugin: Plugin) -> dict[str, Any]:
        """What the provenance keeps of a plugin, installed or not."""
        cls, kind = type(plugin), kind_of(plugin)
        loose = Entry(kind, cls.__name__, cls, cls.__module__, "")
        entry = next((entry for entry in self.entries if entry.plugin is cls), loose)
        return {
            "kind": kind,
            "name": entry.name,
            "package": entry.package,
            "version": entry.version,
            "parameters": plugin.model_dump(mode="json"),
            "description": entry.description,
            "citation": plugin.citation,
        }


def kind_of(plugin: Plugin) -> str:
    for kind, (_, base) in KINDS.items():
        if isinstance(plugin, base):
            return kind
    bases = listing(base.__name__ for _, base in KINDS.values())
    raise NtmError(f"{plugin!r} is no plugin.\nGive an instance of one of: {bases}.")


@cache
def registry() -> Registry:
    """Load every entry point of the group ``ntm_nwb``, once."""
    found = Registry()
    for point in entry_points(group=hooks.PROJECT):
        try:
            found.entries += list(_announced(point))
        except (Exception, SystemExit) as error:  # a stranger's import can raise anything
            origin = f" ({point.dist.name})" if point.dist else ""
            found.failures[point.name + origin] = f"{type(error).__name__}: {error}"
    found.entries.sort(key=lambda entry: (list(KINDS).index(entry.kind), entry.name))
    return found


def _announced(point: EntryPoint) -> Iterator[Entry]:
    module = point.load()
    written_for = getattr(module, "NTM_API_VERSION", hooks.API_VERSION)
    if written_for != hooks.API_VERSION:
        raise NtmError(f"written for plugin API {written_for}, and this is {hooks.API_VERSION}")
    # A manager of its own tells us whose classes these are, and whose fault a failure is.
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(module)
    manager.check_pending()
    package, version = (point.dist.name, point.dist.version) if point.dist else (point.name, "")
    for kind, (hook, base) in KINDS.items():
        for classes in getattr(manager.hook, hook)():
            if not isinstance(classes, Mapping):
                raise NtmError(f"{hook} must return {{name: class}}")
            for name, cls in classes.items():
                if not re.fullmatch(r"[a-z][a-z0-9_-]*", str(name)):
                    raise NtmError(f"the name {name!r} must be lower-case letters, digits, - or _")
                if not (inspect.isclass(cls) and issubclass(cls, base)) or inspect.isabstract(cls):
                    raise NtmError(f'"{name}" is not a complete subclass of {base.__name__}')
                yield Entry(kind, name, cls, package, version)
