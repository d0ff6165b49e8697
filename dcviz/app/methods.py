"""The explorer of each method."""

from dcviz.app.associative import AssociationExplorer
from dcviz.app.clustering import ClusteringExplorer
from dcviz.app.explorer import Explorer
from dcviz.app.som import MapExplorer, TopographicExplorer

EXPLORERS: dict[str, type[Explorer]] = {
    explorer.method: explorer
    for explorer in (ClusteringExplorer, MapExplorer, TopographicExplorer, AssociationExplorer)
}
