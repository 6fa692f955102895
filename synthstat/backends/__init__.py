"""The backends, which carry out a synthesis. `base` has the protocol that they all follow."""
