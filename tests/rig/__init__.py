"""GitHub on loopback: its API over real HTTP and real git, and a player for workflows.

Tests take the `world` fixture (`tests.rig.fixtures`); start reading at `world.py`.

    world.py        what people do to a repository, and the events that follow
    pull_request.py what people do to a pull request
    events.py       an event, and which workflows it starts
    scheduler.py    when a run plays: concurrency groups, and holding
    workflows.py    plays a workflow: jobs, needs, matrix, permissions
    jobs.py         plays a job's steps as the runner does
    standins.py     checkout, artifacts and cache
    logs.py         workflow commands and command files
    expressions.py  `${{ }}`
    github.py       what GitHub holds: tokens, pull requests, comments, statuses, artifacts
    api/            the endpoints
    server.py       HTTP, the record of calls, injected faults
    contract.py     GitHub's OpenAPI description and size limits
    repository.py   the bare git repository
"""
