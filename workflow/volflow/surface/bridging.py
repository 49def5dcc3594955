"""Densities for the times inside a wide gap between two expiries.

Mixing two densities of very different widths gives fatter tails than either, which lifts the wings
by tenths of a vol point. Interpolating their quantiles does not, and keeps the convex order. So
wide gaps get such densities as extra expiries, and the surface mixes only close neighbours.
"""

import numpy as np

from volflow.core.arrays import Floats, Integers
from volflow.surface.densities import Densities, cell_integrals, normalise
from volflow.surface.surface import Surface

_WIDEST = np.log(1.3)  # of the ratio of neighbouring times
_MOST_PARTS = 6
_FAR = 1e3  # in log odds: past every node


def bridge_gaps(surface: Surface) -> Surface:
    gaps = np.diff(np.log(surface.t))
    parts = np.clip(np.ceil(gaps / _WIDEST), 1, _MOST_PARTS).astype(int)
    before = np.repeat(np.arange(gaps.size), parts - 1)
    if not before.size:
        return surface
    step = 1 + np.arange(before.size) - np.searchsorted(before, before)
    t = surface.t[before] * np.exp(gaps[before] * step / parts[before])

    variance = surface.at_the_money[1]
    early, late = np.sqrt(variance[before]), np.sqrt(variance[before + 1])
    share = (np.sqrt(np.interp(t, surface.t, variance)) - early) / np.maximum(late - early, 1e-12)
    bridges = _between(surface.densities, before, np.clip(share, 0, 1)[:, None])

    # A bridge that overshoots would raise the prices of the expiry after it.
    rows, k = np.indices(bridges.nodes.shape)[0].ravel(), bridges.nodes.ravel()
    room = surface.densities.log_prices(before[rows] + 1, k) - bridges.log_prices(rows, k)
    sound = (room.reshape(t.size, -1) > 0).all(axis=1)
    ranges = np.column_stack([np.interp(t, surface.t, edge) for edge in surface.quoted_range.T])

    def merged(own: Floats, added: Floats) -> Floats:
        return np.insert(own, before[sound] + 1, added[sound], axis=0)

    return Surface(
        merged(surface.t, t),
        merged(surface.forwards, surface.forward(t)),
        merged(surface.quoted_range, ranges),
        Densities(*map(merged, surface.densities, bridges)),
    )


def _between(densities: Densities, before: Integers, share: Floats) -> Densities:
    """Each quantile of ln(S / F) is `share` of the way from row `before` to the next row."""
    mass = np.maximum(cell_integrals(densities)[:, 0], 1e-300)
    log_odds = np.log(mass.cumsum(axis=1)[:, :-1]) - np.log(mass[:, ::-1].cumsum(axis=1)[:, -2::-1])
    nodes, tails = densities.nodes, densities.tails
    ends = nodes[:, [0, -1]] - _FAR / tails
    far_nodes = np.column_stack([ends[:, 0], nodes, ends[:, 1]])
    far_odds = np.column_stack([log_odds[:, 0] - _FAR, log_odds, log_odds[:, -1] + _FAR])
    matching = np.array([np.interp(log_odds[j + 1], far_odds[j], far_nodes[j]) for j in before])
    early = densities.log_density_at(np.repeat(before, nodes.shape[1]), matching.ravel())
    late = densities.log_density[before + 1]
    # A quantile's slope is one over the density, so densities combine as a harmonic mean.
    bridges = Densities(
        (1 - share) * matching + share * nodes[before + 1],
        late - np.log(share + (1 - share) * np.exp(late - early.reshape(late.shape))),
        1 / ((1 - share) / tails[before] + share / tails[before + 1]),
    )
    mass, mean = cell_integrals(bridges).sum(axis=2).T
    bridges = bridges._replace(nodes=bridges.nodes - np.log(mean / mass)[:, None])
    normalise(bridges, np.linspace(-1, 1, nodes.shape[1]))
    return bridges
