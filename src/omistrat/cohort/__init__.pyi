from .container import Cohort as Cohort
from .container import as_cohort as as_cohort
from .kinds import Kind as Kind
from .ledger import Ledger as Ledger
from .options import SurvivalColumns as SurvivalColumns
from .survival import Survival as Survival
