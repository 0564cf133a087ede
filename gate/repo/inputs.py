"""Which files define a suite's measurement."""

import os
from collections.abc import Iterator
from functools import cached_property

from gate.model.config import Suite
from gate.repo.listing import Listing, fixed_start, spec
from gate.repo.project import Project
from gate.repo.trees import Files
from gate.repo.working_tree import LITTER, WorkingTree
from gate.support.errors import Refusal
from gate.support.paths import CONFIG, is_under


class Inputs:
    """What `inputs` matches, the suite's own files, and all that links among them lead to.

    With no `inputs`, it is the whole repository.
    """

    def __init__(self, project: Project, suite: Suite) -> None:
        self._project, self._suite, self.globs = project, suite, suite.inputs
        self._wanted = [glob for glob in self.globs if not glob.startswith("!")]

    def select(self, listing: Listing) -> Files:
        return listing.matching(self.globs) | self.beyond_globs(listing)

    def beyond_globs(self, listing: Listing) -> Files:
        """Return the files that count though no glob matches them."""
        if not self.globs:
            return {}
        paths = [*self._own(listing), *self._gateways(listing)]
        for place in self._linked:
            paths += listing.under(place)
            paths += [folder for folder in _folders_above(place) if folder in listing.files]
        matched = listing.matching(self.globs)
        return {path: listing.files[path] for path in paths if path not in matched}

    def _own(self, listing: Listing) -> list[str]:
        """Return the suite's own files. Only a `!` glob inside its folder takes one out."""
        home = own_place(self._suite)
        negations = (glob for glob in self.globs if glob.startswith("!"))
        inside = tuple(one[1:] for one in negations if is_under(fixed_start(one), home))
        own = listing.under(home)
        return [path for path in own if not spec(inside).match_file(path)] if inside else own

    def _gateways(self, listing: Listing) -> list[str]:
        """Return the links and submodules in or behind which a glob could match."""
        starts = {*map(fixed_start, self._wanted)}
        above = {
            folder for start in (*starts, self._suite.path) for folder in _folders_above(start)
        }
        return [
            path
            for path in listing.gateways
            if path in above
            or (
                any(start == "." or is_under(path, start) for start in starts)
                and spec(self.globs).check_file(path).include is not False
            )
        ]

    @cached_property
    def _linked(self) -> set[str]:
        """Return the places that the chosen links lead to or through."""
        links, behind = self._project.links, self._project.behind_links
        reached: set[str] = set()
        waiting = {*self._own(links), *self._gateways(links)}
        followed: set[str] = set()
        while waiting:
            followed |= waiting
            new = set().union(*(behind[link] for link in waiting)) - reached
            reached |= new
            waiting = {link for place in new for link in links.under(place)} - followed
        return reached

    def names(self, path: str) -> bool:
        """Return True if a glob matches the path, other than one such as `**` that matches all."""
        named = tuple(glob for glob in self.globs if glob.strip("./*"))
        return bool(named) and spec(named).match_file(path)

    def ignored_files(self, tree: WorkingTree) -> Files:
        """Return the files that git ignores and that `inputs` names, or a link leads to."""
        if not self.globs:
            return {}
        places = {*map(fixed_start, self._wanted), *self._linked} - {"."}
        paths: set[str] = set()
        for entry in tree.ignored:
            if entry.endswith("/"):  # a folder counts only where a glob starts inside it
                for place in (one for one in places if is_under(one, entry[:-1])):
                    paths.update(self._files_at(place))
            else:
                paths.add(entry)
        chosen = (
            path
            for path in paths
            if self.names(path) or any(is_under(path, one) for one in self._linked)
        )
        kept = [path for path in chosen if not spec(LITTER).match_file(path)]
        return tree.hashed(path for path in kept if self._project.can_be_input(path, self._suite))

    def _files_at(self, place: str) -> Iterator[str]:
        root = self._project.root
        yield place
        for folder, _, names in os.walk(root / place):
            start = os.path.relpath(folder, root).replace(os.sep, "/")
            yield from (f"{start}/{name}" for name in names)

    def require_matches(self) -> None:
        """Refuse a glob that matches nothing, since the mistake would skip every change."""
        listing = self._project.whole_listing
        for glob in self._wanted:
            start = fixed_start(glob)
            if next(listing.each_match((glob,)), None):
                continue
            if any(folder in listing.files for folder in (start, *_folders_above(start))):
                continue  # it starts behind a link, or in a submodule
            if not any(map(spec((glob,)).match_file, self.ignored_files(self._project.tree))):
                raise Refusal(
                    f"The `inputs` glob {glob} of suite {self._suite.name} matches no file. "
                    f"Correct it or remove it in {CONFIG}."
                )


def own_place(suite: Suite) -> str:
    """Return the suite's folder, with its judges and data; for a file in the root, that file."""
    return suite.path if suite.folder == "." else suite.folder


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
