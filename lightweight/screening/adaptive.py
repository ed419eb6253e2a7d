"""The default screening: a small design, then rounds in which several proposers take part."""

from collections import deque
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import takewhile

import numpy as np

from lightweight.model.oracle import AdjointOracle, StressOracle
from lightweight.model.positions import Positions
from lightweight.screening.fields import Fields
from lightweight.screening.ledger import Ledger, Screened, Trial
from lightweight.screening.prior import Prior
from lightweight.screening.reciprocity import CROWDS, Reciprocity
from lightweight.screening.settings import Settings
from lightweight.screening.surrogates import Surrogates
from lightweight.screening.turning import turns

SOLVES = 40
BATCH = 4
RIDGE = 0.01
OPENING, LINEAR_OPENING = 8, 3  # positions in the design, without and with adjoint solves
TRACED = 2  # adjoint solves a round, for each of the two kinds of suspect
CROWD_EVERY = 8  # rounds


def adaptive(
    positions: Positions, oracle: StressOracle, fields: Fields, ledger: Ledger, settings: Settings
) -> Screened:
    """Each round follows the leads that may beat the best, and then asks the regressions."""
    prior, wanted, batch = Prior(positions, settings), settings.proposers, settings.batch or BATCH
    models = Surrogates(prior, fields, ledger, RIDGE if settings.ridge is None else settings.ridge)
    rng, linear = np.random.default_rng(settings.seed), None
    if isinstance(oracle, AdjointOracle) and {"reciprocity", "crowd"} & set(wanted):
        linear = Reciprocity(positions, oracle, fields, ledger)
    opening = max(LINEAR_OPENING if linear else OPENING, settings.batch or 0)
    opening = min(settings.k or min(opening, ledger.budget // 2 or 1), ledger.budget)
    ledger.fill(prior.design(opening), opening)

    number = max(ledger.booked - opening, 0) // batch  # the rounds before a resumption
    while ledger.booked:
        ledger.solve(fields.add)
        if not ledger.remaining:
            break
        turning = "direction" in wanted and (number or not linear)  # a design rarely leads for long
        leads: Iterable[Trial] = sorted(
            turns(positions, fields, ledger) if turning else (), key=_doubt
        )
        if linear:
            if "crowd" in wanted and number % CROWD_EVERY == 0 and ledger.remaining >= 2 * CROWDS:
                linear.crowd(rng)
            linear.trace(TRACED * ("reciprocity" in wanted), TRACED)
            leads = merge(leads, linear.leads(models.predict), key=_doubt)
        hopeful = takewhile(lambda lead: lead.hope > ledger.best, leads)
        ledger.fill(hopeful, batch if linear else (batch + 1) // 2)

        streams = {"field": models.field(), "peak": models.peak(), "neighbour": models.neighbour()}
        named = deque(stream for name, stream in streams.items() if name in wanted)
        named.rotate(-number)
        if number or not linear or not ledger.booked:  # three solves teach a regression little
            ledger.fill(_in_turn(ledger, named), batch)
        number += 1

    estimate = linear.floor if linear else np.zeros(len(positions))
    np.maximum.at(estimate, prior.every.positions, models.predict(prior.every))
    return ledger.close(estimate)


def _doubt(lead: Trial) -> float:
    return -lead.hope


def _in_turn(ledger: Ledger, streams: deque[Iterator[Trial]]) -> Iterator[Trial]:
    """One new trial from each stream in turn, until all have run dry."""
    while streams:
        stream = streams.popleft()
        if trial := next(filter(ledger.is_new, stream), None):
            yield trial
            streams.append(stream)
