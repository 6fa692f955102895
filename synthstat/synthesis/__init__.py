"""`synthesize`, the `Synthesizer` behind it, and the `Synthesis` that they return."""

from synthstat.result import Synthesis
from synthstat.synthesis.synthesizer import Synthesizer, synthesize

__all__ = ["Synthesis", "Synthesizer", "synthesize"]
