from .api.collection import Collection as Collection
from .api.collection import open_collection as open_collection
from .api.review import Review as Review
from .collection import ReadOptions as ReadOptions
from .errors import InputError as InputError
from .features.descriptor import Descriptor as Descriptor
from .features.descriptor import Features as Features
from .features.loading import load_features as load_features
from .pipeline.model_file import load_model as load_model
from .pipeline.model_file import save_model as save_model
from .pipeline.tagging import learn as learn
from .report.notebook import show as show

__version__: str
