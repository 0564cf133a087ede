"""The toy project on the loopback GitHub."""

from tests.toy import BASELINE, GOOD, Repo, commands_in, entries

ACTION = "example/casegate@" + "0" * 40


def seeded(world, toy, table=GOOD, *settings):
    """main with a baseline, and no workflow."""
    step = world.action(world.commit(toy.files(table, *settings)))
    assert step.exit_code == 0, step.log
    toy.reset()
    world.server.calls.clear()


def initialised(world, toy, table=GOOD, *settings, options=()):
    """The files of a project that has run `casegate init`."""
    clone = Repo(world.clone(), toy)
    clone.write(toy.files(table, *settings))
    clone("init", "--yes", "--action", ACTION, *options)
    return world.changes_in(clone.path)


def with_workflows(world, toy, table=GOOD, *settings, options=()):
    world.commit({"README.md": "Empty"})
    step = world.commit(initialised(world, toy, table, *settings, options=options)).gate
    assert step.exit_code == 0, step.log
    toy.reset()
    world.server.calls.clear()


def accepted(world, toy, text, ref="main"):
    """The files that pasting a report's commands in a fresh clone writes."""
    clone = Repo(world.clone(ref), toy)
    assert commands_in(text), text
    for command in commands_in(text):
        clone.paste(command)
    return world.changes_in(clone.path)


def scores(world):
    return {name: case["score"] for name, case in entries(world.read(BASELINE)).items()}
