"""The one error that users see."""


class Refusal(Exception):
    """casegate cannot go on. The message names the cause and the cure, and the exit code is 2."""
