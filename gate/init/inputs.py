"""Works out a suite's `inputs`. Too wide costs a run; too narrow passes a change unmeasured."""

import posixpath
import re
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from gate.init import node, python
from gate.init.existing import EvalJob
from gate.init.imports import Imports, code
from gate.init.names import is_test
from gate.init.repository import JAVASCRIPT, SOURCE, Repository, folders_above, parent
from gate.support.paths import is_under

_PROSE = ("README", "CHANGELOG", "CONTRIBUTING", "LICENSE")
_PROJECT_FILES = (
    *(node.MANIFEST, *node.LOCK_FILES, "pnpm-workspace.yaml", "tsconfig.json", ".nvmrc"),
    *(".node-version", ".bun-version", ".tool-versions", ".npmrc", ".yarnrc.yml"),
    *(*python.PROJECT_FILES, "uv.lock", "poetry.lock", "pytest.ini", ".python-version"),
)
_ANY_MARKDOWN = re.compile(r"""\*\.(?:\{[\w,]*)?md\b|["']\.md["']""")
_ONLY_LISTS_FILES = re.compile(r"(?:^|/)(?:\.|Dockerfile|MANIFEST|CODEOWNERS|pyproject|setup\.cfg)")
_MOST_BYTES = 100_000  # a larger file is data
_MOST_ADDED = 24  # a longer list is too hard to review, and saves little


def inputs(imports: Imports, path: str, files: set[str], job: EvalJob | None) -> list[str]:
    """Return the job's path filter or the workspace's packages, with all that they use."""
    repository = imports.repository
    globs = [_anchored(glob) for glob in job.path_filter] if job else []
    globs = [glob for glob in globs if _matching(repository, [glob.lstrip("!")])]
    if not _matching(repository, globs):  # the job does not run on a change
        globs = []
    packages = node.workspace_dependencies(repository, path)
    if not globs and not packages:
        return _wide(repository)
    if packages:
        packages.append(parent(repository.upwards(path, node.MANIFEST)[0]))
    if "." in packages:
        return _wide(repository)
    globs += [f"/{_literal(folder)}/**" for folder in sorted(packages)]
    globs = [glob for glob in globs if not glob.startswith("/.github/workflows/")]

    chosen = _matching(repository, globs)
    own = repository.under(path)
    start = [file for file in (*chosen, *own) if _is_program(file)]
    project = _project_files(repository, path)
    configs = [file for file in project if file.endswith(JAVASCRIPT)]
    used = _used(imports, {*start, *files, *configs}).union(project)
    missing = used - chosen - set(own)
    added = sorted({_glob_for(repository, file, path) for file in missing})
    if not globs or len(added) > _MOST_ADDED or _imports_a_build(imports, files, globs):
        return _wide(repository)
    return _without_repeats([*globs, *added])


def _imports_a_build(imports: Imports, files: set[str], globs: list[str]) -> bool:
    """Return True if the suite imports built code outside the globs. Its source may be anywhere."""
    scripts = (file for file in imports.reach(files) if file.endswith(JAVASCRIPT))
    built = {path for file in scripts for path in imports.built_imports(file)}
    return not all(map(GitIgnoreSpec.from_lines(globs).match_file, built))


def _is_program(file: str) -> bool:
    return file.endswith(SOURCE) and not is_test(file) and not file.startswith(".github/")


def _wide(repository: Repository) -> list[str]:
    """Return every file, except the prose in the root that no source names."""
    sources = [
        code(repository.text(file)) if file.endswith(SOURCE) else repository.text(file)
        for file in repository.files
        if _may_name_prose(repository, file)
    ]
    if any(map(_ANY_MARKDOWN.search, sources)):
        return ["**"]
    unused = [name for name in _PROSE if not any(name in text for text in sources)]
    return ["**", *(f"!/{name}*" for name in unused)]


def _may_name_prose(repository: Repository, file: str) -> bool:
    """Return True for code, settings and templates in any language."""
    if file.endswith((*SOURCE, ".json")):
        return not file.startswith(".github/")
    is_prose = file.endswith((".md", ".mdx", ".rst")) or file.startswith(_PROSE)
    if is_prose or _ONLY_LISTS_FILES.search(file):
        return False
    return (repository.root / file).stat().st_size <= _MOST_BYTES


def _used(imports: Imports, start: set[str]) -> set[str]:
    """Return the files that some source imports or names, however indirectly."""
    used = set(imports.reach(start))
    queue = sorted(used)
    for file in queue:
        if not file.endswith((*SOURCE, ".json", ".toml")):
            continue
        for path in _named(imports, file) - used:
            used.update(imports.repository.under(path))
            queue.append(path)
    return used


def _named(imports: Imports, file: str) -> set[str]:
    named = imports.names(file)
    for word in imports.words(file):
        # A name that leads nowhere from the file may be joined to a folder at run time.
        name = posixpath.basename(word)
        same = imports.repository.by_name.get(name, [])
        if not same or name in _PROJECT_FILES or name.startswith("index."):
            continue
        if not any(f"/{path}".endswith(f"/{word}") for path in named):
            named |= {other for other in same if f"/{other}".endswith(word.lstrip("."))}
    return named


def _project_files(repository: Repository, path: str) -> list[str]:
    configs = [
        file
        for folder in (path, *folders_above(path))
        for pattern in (
            "vite*.config.*",
            "evalite.config.*",
            "tsconfig*.json",
            "*requirements*.txt",
        )
        for file in repository.named(folder, pattern)
    ]
    return [*repository.upwards(path, *_PROJECT_FILES), *configs]


def _glob_for(repository: Repository, file: str, suite: str) -> str:
    """Return the glob of a file's package or top folder, so that new neighbours count too."""
    manifests = repository.upwards(file, node.MANIFEST, python.MANIFEST)
    folders = [*(parent(manifest) for manifest in manifests), *reversed(folders_above(file))]
    for folder in folders:
        if not is_under(suite, folder) and not is_under(".github/workflows", folder):
            return f"/{_literal(folder)}/**"
    return f"/{_literal(file)}"


def _without_repeats(globs: list[str]) -> list[str]:
    """Drop each glob that lies in the folder of a later one."""
    return [
        glob
        for index, glob in enumerate(globs)
        if not any(
            later.endswith("/**") and glob.startswith(later[:-2]) for later in globs[index + 1 :]
        )
    ]


def _anchored(glob: str) -> str:
    """Return a glob of a workflow's path filter as .gitignore would write it."""
    sign = "!" if glob.startswith("!") else ""
    path = re.sub(r"\*\*(?=[^/])", "**/*", glob.removeprefix("!").removeprefix("./"))
    return sign + (path if path.startswith("**") else f"/{path}")


def _literal(path: str) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", path)


def _matching(repository: Repository, globs: Iterable[str]) -> set[str]:
    spec = GitIgnoreSpec.from_lines(globs)
    return {file for file in repository.files if spec.match_file(file)}
