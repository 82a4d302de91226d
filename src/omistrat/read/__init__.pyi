from .annotated import to_anndata as to_anndata
from .annotated import to_mudata as to_mudata
from .assemble import read_clinical as read_clinical
from .assemble import read_cohort as read_cohort
from .options import FileOptions as FileOptions
from .options import ReadOptions as ReadOptions
