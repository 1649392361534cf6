"""Works out the project of a folder: by its remote, else its repository, else the folder."""

# `os.path` answers for any path, where `pathlib` raises on one that is forbidden or too long.
# ruff: noqa: PTH111, PTH112, PTH117
from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from hipocampo import Memories, Sql, fields
from hipocampo.plugins.tools.projects import folders, places, remotes, repositories, signs
from hipocampo.plugins.tools.projects.names import Names, endings
from hipocampo.plugins.tools.projects.places import Place
from hipocampo.plugins.tools.projects.repositories import Repository
from hipocampo.services.conversations import CONVERSATIONS
from hipocampo.services.projects import HOME_PROJECT

_LONGEST_PATH = 4096
_HOME = "~"


class Namer:
    def of_folder(
        self, memories: Memories, folder: str, remote: str = "", remember: bool = True
    ) -> str:
        def mask(text: str) -> str:
            store = memories.kernel.registry.service(CONVERSATIONS)
            return (
                store.masked(memories.kernel.memories(memories.namespace), text) if store else text
            )

        sighting = Sighting.of(folder, remote, local=memories.operator)
        project, news = Lookup(memories.sql, sighting, mask).run()
        if not (news and remember and sighting.local and not memories.read_only):
            return project

        def record(sql: Sql) -> str:
            places.lock(sql)
            return Lookup(sql, sighting, mask).run_and_store()

        return memories.kernel.database.transact(record, memories.namespace)

    def current(self, memories: Memories, name: str) -> str:
        return Names(memories.sql).current(name)

    def signs_of_project(self, sql: Sql, name: str) -> set[str]:
        return signs.of_project(sql, name)

    def signs_of_folder(self, memories: Memories, folder: str, remote: str = "") -> set[str]:
        seen = Sighting.of(folder, remote, local=memories.operator)
        if repository := seen.repository:
            own = [seen.remote, *repository.remotes[:1], repository.main]
            inside = takewhile(lambda path: path != repository.top, seen.upwards)
            return signs.of_places([*own, repository.top, *inside], own)
        own = [seen.remote, *seen.upwards[:1]]
        if not seen.remote:  # A plain folder may be part of the project of any folder above it.
            known = places.among(memories.sql, seen.upwards)
            for path in seen.upwards:
                if not folders.is_collection(path):
                    own.append(path)
                if path in known and known[path].kind == "repository":
                    break
        return signs.of_places(own if any(own) else [_HOME], own)


@dataclass(frozen=True)
class Sighting:
    """What the caller and the file system say about a folder."""

    folder: str
    upwards: list[str]
    remote: str
    """The remote that a transcript recorded."""
    local: bool
    """False where the path says nothing about this machine, so that only its names count."""
    exists: bool
    repository: Repository | None

    @classmethod
    def of(cls, folder: str, remote: str, local: bool) -> Sighting:
        folder = folders.clean(folder[:_LONGEST_PATH])
        if local and folder.partition("/")[0] == "~":
            folder = folders.clean(os.path.expanduser(folder))
        remote = remotes.normalise(fields.storable(remote[:_LONGEST_PATH]))
        if not (local and folders.is_absolute(folder)):
            folder = "" if folder in (".", "..") else folder
            return cls(folder, folders.upwards(folder), remote, local and bool(remote), False, None)
        folder = folders.real(folder)
        repository = repositories.containing(folder) if os.path.isabs(folder) else None
        return cls(folder, folders.upwards(folder), remote, True, os.path.isdir(folder), repository)


class Lookup:
    """Finds the project of a sighting. A place that is already known costs one query."""

    def __init__(self, sql: Sql, sighting: Sighting, mask: Callable[[str], str]) -> None:
        self._sql, self._seen, self._mask = sql, sighting, mask
        self._names = Names(sql, exclusive=sighting.local)
        wanted = [*sighting.upwards, sighting.remote, _HOME]
        if repository := sighting.repository:
            wanted += [repository.main, *repository.remotes]
        self._known = places.among(sql, wanted)

    def run(self) -> tuple[str, list[Place]]:
        """The project, and the rows that the table lacks."""
        project, rows = self._find()
        unique = {row.place: row for row in rows}
        return project, [row for row in unique.values() if self._known.get(row.place) != row]

    def run_and_store(self) -> str:
        project, news = self.run()
        news = [places.concealed(row, self._mask) for row in news]
        places.store(self._sql, news)
        if self._names.followed:
            self._sql.run(
                """UPDATE hipocampo.project_moves SET places = places || %(places)s::text[]
                   WHERE namespace = %(namespace)s AND number = %(number)s""",
                places=[row.place for row in news],
                number=self._names.followed,
            )
        return project

    def _find(self) -> tuple[str, list[Place]]:
        seen, repository = self._seen, self._seen.repository
        if repository and not seen.exists:
            # The folder may have been a repository of its own, inside the one that is still there.
            inside = seen.upwards[: seen.upwards.index(repository.top)]
            other_remote = seen.remote and repository.remotes and seen.remote not in self._known
            if any(path in self._known for path in inside) or (
                other_remote and seen.remote not in repository.remotes
            ):
                repository = None
        if seen.remote in self._known and not (repository and seen.remote in repository.remotes):
            project = self._known[seen.remote].project
            return project, [] if repository else self._former_clone(project)
        if repository:
            return self._of_repository(repository)
        if seen.remote:
            return self._of_recorded_remote()
        if seen.upwards:
            return self._of_plain_folder()
        if not seen.folder:
            return "", []
        home = self._known.get(_HOME) or Place(_HOME, "folder", self._names.current(HOME_PROJECT))
        return home.project, [home]

    def _of_repository(self, repository: Repository) -> tuple[str, list[Place]]:
        remote = next(iter(repository.remotes), "")
        project = (
            self._known_project(repository, remote)
            or self._relative(repository, remote)
            or self._names.join(filter(None, [remote, repository.main]))
            or self._names.fresh(self._mask(remote or repository.main))
        )
        rows = [Place(remote, "remote", project)] if remote and remote not in self._known else []
        for path in (repository.top, repository.main):
            rows.append(Place(path, "repository", project, remote, repository.stamp))
        return project, rows

    def _known_project(self, repository: Repository, remote: str) -> str | None:
        here, by_remote = self._known.get(repository.main), self._known.get(remote)
        if here is None:
            return by_remote and by_remote.project
        same = here.kind == "repository" and here.stamp == repository.stamp
        if here.remote == remote or (same and not here.remote):
            return here.project  # A repository that gains a remote keeps its project.
        if by_remote:
            return by_remote.project
        return here.project if same or not here.remote else None

    def _relative(self, repository: Repository, remote: str) -> str | None:
        """The project of a repository that this one is a fork, a move or a first clone of."""
        for other in repository.remotes[1:]:
            if other in self._known and endings(other)[0] == endings(remote)[0]:
                return self._known[other].project
        for place in places.select(self._sql, "kind = 'repository' AND remote = ''"):
            if repository.stamp and place.stamp == repository.stamp:
                return place.project
            if remote and (now := repositories.at(place.place)) and now.remotes[:1] == [remote]:
                return place.project
        return None

    def _of_recorded_remote(self) -> tuple[str, list[Place]]:
        seen = self._seen
        here = self._known.get(seen.folder)
        project = (
            (here.project if here and not here.remote else None)
            or self._names.join([seen.remote, *seen.upwards[:1]])
            or self._names.fresh(self._mask(seen.remote))
        )
        return project, [Place(seen.remote, "remote", project), *self._former_clone(project)]

    def _former_clone(self, project: str) -> list[Place]:
        """A row for a folder that is gone, so that transcripts which record no remote find it."""
        seen = self._seen
        here = self._known.get(seen.folder)
        if seen.exists or not seen.upwards or not folders.is_absolute(seen.folder):
            return []
        if here and (here.remote or here.project != project):
            return []
        return [Place(seen.folder, "repository", project, seen.remote)]

    def _of_plain_folder(self) -> tuple[str, list[Place]]:
        folder, *parents = self._seen.upwards
        for path in self._seen.upwards:
            place = self._known.get(path)
            if place and (path == folder or place.kind != "folder" or self._is_one_project(path)):
                return place.project, []
        for path in (folder, *(each for each in parents if not folders.is_collection(each))):
            if project := self._names.join([path]):
                return project, [Place(path, "folder", project)]
        project = self._names.fresh(self._mask(folder))
        return project, [Place(folder, "folder", project)]

    def _is_one_project(self, folder: str) -> bool:
        """Whether a folder's subfolders are parts of it. One that holds repositories is a shelf."""
        return not folders.is_collection(folder) and not places.select(
            self._sql,
            "kind = 'repository' AND starts_with(place, %(inside)s) LIMIT 1",
            inside=f"{folder}/",
        )
