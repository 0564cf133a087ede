"""Student's t distribution."""

_SMALL = (12.706, 4.303, 3.182, 2.776, 2.571)
_NORMAL = 1.95996


def t_95(freedom: float) -> float:
    """Return how many standard errors a two-sided 95% interval reaches each way."""
    if freedom < len(_SMALL) + 1:
        return _SMALL[max(1, int(freedom)) - 1]
    return _NORMAL + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3  # Fisher's series
