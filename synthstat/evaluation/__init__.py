"""The input of every measure: an original, and the synthetic sets that it is compared with."""
