"""One loss a file. Each sees only the linear predictor and the observed values."""

from gpsserve.families.binomial import Binomial
from gpsserve.families.family import Family
from gpsserve.families.normal import Normal

FAMILIES: dict[str, Family] = {family.name: family for family in (Normal(), Binomial())}
