"""The one list of views, in the order of the page and the report."""

from dcviz.analysis.result import Result
from dcviz.plots.amounts import AmountsView
from dcviz.plots.base import View
from dcviz.plots.contingency import ContingencyView
from dcviz.plots.distribution import DistributionView
from dcviz.plots.evidence import EvidenceView
from dcviz.plots.geographic import RegionsView
from dcviz.plots.lattice import MapView
from dcviz.plots.partition import PartitionView
from dcviz.plots.patterns import FieldsView, PatternsView
from dcviz.plots.planes import PlanesView
from dcviz.plots.profiles import ProfilesView
from dcviz.plots.rows import RowsView
from dcviz.plots.segments import SegmentsView
from dcviz.plots.spaces import SpacesView
from dcviz.plots.survival import SurvivalView
from dcviz.plots.suspects import SuspectsView
from dcviz.plots.trade_off import TradeOffView
from dcviz.plots.training import TrainingView
from dcviz.plots.types import TypesView

VIEWS: list[type[View]] = [
    SegmentsView,
    FieldsView,
    PartitionView,
    MapView,
    RegionsView,
    SpacesView,
    ContingencyView,
    DistributionView,
    SurvivalView,
    AmountsView,
    PatternsView,
    PlanesView,
    ProfilesView,
    TypesView,
    TradeOffView,
    RowsView,
    SuspectsView,
    TrainingView,
    EvidenceView,
]


def views_of(result: Result) -> list[type[View]]:
    """List the views that apply to a result."""
    return [view for view in VIEWS if view.applies(result)]
