from . import datasets as datasets
from .analysis.regions import regions as regions
from .app.entry import explore as explore
from .data.reading.files import read_table as read_table
from .data.reading.outline import SkippedRowWarning as SkippedRowWarning
from .models.associative import AssociativeClustering as AssociativeClustering
from .models.discriminative import DiscriminativeClustering as DiscriminativeClustering
from .models.learning_metric import LearningMetric as LearningMetric
from .models.loading import load as load
from .models.metric_state import FlatMetricWarning as FlatMetricWarning
from .models.som import LearningMetricSOM as LearningMetricSOM
from .plots.of_model import plot_contingency as plot_contingency
from .plots.of_model import plot_map as plot_map
from .plots.of_model import plot_partition as plot_partition
from .plots.of_model import plot_planes as plot_planes
from .plots.of_model import plot_profiles as plot_profiles
from .plots.of_model import plot_regions as plot_regions
from .plots.of_model import plot_spaces as plot_spaces
from .plots.of_model import plot_trade_off as plot_trade_off
from .plots.of_model import plot_training as plot_training

__version__: str
