"""One loss a file. Each sees only the linear predictor and the observed values."""

from gpsserve.families.beta import BETA, BETA_BINOMIAL
from gpsserve.families.binomial import BINOMIAL
from gpsserve.families.family import Family
from gpsserve.families.gamma import EXPONENTIAL, GAMMA
from gpsserve.families.negative_binomial import NEGATIVE_BINOMIAL
from gpsserve.families.normal import NORMAL
from gpsserve.families.poisson import POISSON
from gpsserve.families.robust import CAUCHY, HUBER, LAD
from gpsserve.families.tweedie import TWEEDIE
from gpsserve.families.zero_inflated import zero_inflated

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        *(NORMAL, CAUCHY, HUBER, LAD, EXPONENTIAL, GAMMA, TWEEDIE),
        *(POISSON, NEGATIVE_BINOMIAL, BINOMIAL, BETA_BINOMIAL, BETA),
        *map(zero_inflated, (POISSON, NEGATIVE_BINOMIAL, GAMMA, BINOMIAL, BETA_BINOMIAL)),
    )
}
