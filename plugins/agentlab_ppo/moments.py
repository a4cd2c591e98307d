"""A running mean and standard deviation."""

from agentlab.graph import Tensor


def absorbed(moments: Tensor, samples: Tensor, counted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Adds `samples`, as (quantity, sample), to the rows of count, mean and summed squared deviation in `moments`.

    Only those samples count for which `counted` is 1. Returns the new moments, and as columns the mean and the scale of
    all seen so far. The scale is the standard deviation, or 1 for what has never varied, so that a first change is not
    blown up.
    """
    count, mean, squares = (row.T for row in moments.split(1, 1, 1))
    first = samples.T[:1].T  # what never varies then has a deviation of exactly 0
    centre = ((samples - first) * counted).sum(1) / (added := counted.sum()).apply("maximum", 1)
    deviations, gap, total = (samples - first - centre) * counted, first + centre - mean, count + added
    share = added / total
    squares = squares + (deviations * deviations).sum(1) + gap * gap * count * share
    mean, deviation = mean + gap * share, (squares / total).apply("sqrt")
    scale = (deviation > 1e-6 * mean.apply("abs") + 1e-30).select(deviation, 1)
    return Tensor.join([total.T, mean.T, squares.T]), mean, scale
