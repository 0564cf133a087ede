"""GitHub's endpoints. Importing a module registers its routes."""

from tests.rig.api import actions, git, issues, pulls

__all__ = ["actions", "git", "issues", "pulls"]
