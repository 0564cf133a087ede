"""The one issue that lists the default branch's known regressions."""

from gate.github.client import PAGE, Client, calling

LABEL = "casegate"  # an outsider cannot set a label, so cannot plant the issue
TITLE = "The default branch has regressed in its evals"
_MARKER = "<!-- casegate: known regressions -->"
_ALL_WELL = "Every case is at its level again, or its change was accepted."


def keep(client: Client, text: str | None) -> None:
    """Open or update the issue, or with no text close it."""
    with calling("keep the issue of known regressions (it needs `issues: write`)"):
        listed = client.json("issues", labels=LABEL, state="all", per_page=PAGE)
        own = (one for one in listed if (one.get("body") or "").startswith(_MARKER))
        issue = next((one for one in own if "pull_request" not in one), None)
        wanted = {"body": f"{_MARKER}\n{text or _ALL_WELL}", "state": "open" if text else "closed"}
        if issue is None:
            if text:
                client.repository.create_issue(TITLE, wanted["body"], labels=[LABEL])
        elif any(issue[key] != value for key, value in wanted.items()):
            client.send("PATCH", f"issues/{int(issue['number'])}", wanted)
