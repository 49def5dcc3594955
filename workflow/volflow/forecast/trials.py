"""A configuration of the search: ranked on the earlier origins, and checked on the later ones."""

from volflow.forecast.fitting import Training, fit_network
from volflow.forecast.history import History
from volflow.forecast.scores import Scorer

TRIAL_SCORES = ["ratio_earlier", "ratio_later", "p_value_later", "later_from"]

_EARLIER_SHARE = 0.7


def score_trial(history: History, training: Training) -> dict[str, object]:
    """Ratios of RMSE to no change. No outcome that ranks a trial lies after `later_from`."""
    changes = fit_network(history, training).forecast(history).changes
    first = history.periods()[0].start
    split = first + int(_EARLIER_SHARE * (len(history) - first))
    earlier = history.before(split)
    ratio, _ = Scorer(earlier, earlier.outcomes(training.reach), first).pooled(changes[:split])
    later = Scorer(history, history.outcomes(training.reach), split).pooled(changes)
    return dict(zip(TRIAL_SCORES, (ratio, *later, str(history.dates[split])), strict=True))
