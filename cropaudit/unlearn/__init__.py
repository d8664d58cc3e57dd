"""Take skin tone out of a network's features, as SensitiveNets does (Morales et al. 2020)."""
