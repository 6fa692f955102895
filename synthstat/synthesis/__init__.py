"""`synthesize`, the `Synthesizer` behind it, and the `Synthesis` that they return."""

from synthstat.result import Synthesis
from synthstat.synthesis.one_call import synthesize
from synthstat.synthesis.synthesizer import Synthesizer

__all__ = ["Synthesis", "Synthesizer", "synthesize"]
