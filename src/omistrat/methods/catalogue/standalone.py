"""The methods that run no other method. Those that do, such as consensus, choose among them."""

from omistrat.methods.catalogue import basic, default, factors, graphs, kernels, mixtures

ENTRIES = [
    entry
    for family in (default, basic, mixtures, graphs, kernels, factors)
    for entry in family.ENTRIES
]
