"""Carry out trials: on this machine, on a cluster, or from one pass for each face."""
