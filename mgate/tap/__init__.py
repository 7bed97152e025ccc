"""The model tap: it stands where the model stands, and records what a store sends there."""

from mgate.tap.briefing import Briefing
from mgate.tap.staging import Hold, Outage
from mgate.tap.tap import Tap
from mgate.tap.traffic import Request, Traffic

__all__ = ["Briefing", "Hold", "Outage", "Request", "Tap", "Traffic"]
