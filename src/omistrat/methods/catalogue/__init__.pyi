from .lookup import CATALOGUE as CATALOGUE
from .lookup import get_entry as get_entry
from .lookup import get_method as get_method
