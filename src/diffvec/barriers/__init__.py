"""Keep recovered paths out of polygons."""

from diffvec.barriers.detour import BLOCKED, DETOUR, TOO_FEW_POINTS, UNTOUCHED
from diffvec.barriers.steering import Barriers

__all__ = ["BLOCKED", "DETOUR", "TOO_FEW_POINTS", "UNTOUCHED", "Barriers"]
