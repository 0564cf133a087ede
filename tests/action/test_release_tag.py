"""A tagged release uses the published image, and the default branch builds its own."""

import yaml

from tests.rig.jobs import PROJECT

SCRIPT = PROJECT / ".ci" / "tag-release"
IMAGE = "registry.example/acme/casegate@sha256:" + "ab" * 32


def image_at(repo, ref):
    return yaml.safe_load(repo.git("show", f"{ref}:action.yml"))["runs"]["image"]


def test_only_the_tag_names_the_image(repo):
    repo.commit({"action.yml": (PROJECT / "action.yml").read_text()})
    repo.execute([SCRIPT, "v1.2.3", IMAGE], 0)
    assert image_at(repo, "v1.2.3") == f"docker://{IMAGE}"
    assert image_at(repo, "main") == "Dockerfile"
    assert repo.git("diff", "--numstat", "main", "v1.2.3").split() == ["1", "1", "action.yml"]
    assert "default branch" in repo.execute([SCRIPT, "v1.2.4", IMAGE], 2).err


def test_an_image_with_no_digest_is_refused(repo):
    repo.commit({"action.yml": (PROJECT / "action.yml").read_text()})
    done = repo.execute([SCRIPT, "v1", "registry.example/acme/casegate@null"], 2)
    assert "not an image with a digest" in done.err
    assert repo.git("tag") == ""
