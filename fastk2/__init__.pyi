from . import scores as scores
from .data.dataset import Dataset as Dataset
from .data.example import example_path as example_path
from .errors import InputError as InputError
from .experiments.bootstrap import bootstrap as bootstrap
from .graph.comparison import compare as compare
from .graph.comparison import shd as shd
from .graph.dag import Dag as Dag
from .graph.files import read_graph as read_graph
from .graph.knowledge import Knowledge as Knowledge
from .graph.pdag import Pdag as Pdag
from .network.files import read_network as read_network
from .network.network import Network as Network
from .scoring.scorer import Scorer as Scorer
from .scoring.scorer import score as score
from .search.k2 import k2 as k2
from .search.learn import learn as learn
from .search.orders import mutual_information_order as mutual_information_order
from .search.restarts import restarts as restarts
from .search.result import Result as Result

__version__: str
