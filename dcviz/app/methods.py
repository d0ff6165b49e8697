"""The explorer of each method."""

from dcviz.app.explorer import Explorer
from dcviz.app.explorers.associative import AssociationExplorer
from dcviz.app.explorers.clustering import ClusteringExplorer
from dcviz.app.explorers.maps import MapExplorer, TopographicExplorer

EXPLORERS: dict[str, type[Explorer]] = {
    explorer.method: explorer
    for explorer in (ClusteringExplorer, MapExplorer, TopographicExplorer, AssociationExplorer)
}
