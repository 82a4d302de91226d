site_name: omistrat
site_description: Cancer subtypes that hold up
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - admonition
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            heading_level: 3
            merge_init_into_class: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Data:
      - input-files.md
      - formats.md
      - downloads.md
      - sample-checks.md
  - Finding subtypes:
      - auto.md
      - choosing-a-method.md
      - methods/graphs.md
      - methods/kernels.md
      - methods/factors.md
      - methods/mixtures.md
      - methods/consensus.md
      - methods/ensemble.md
      - cluster.md
      - labels.md
  - Do they hold up?:
      - verdict.md
      - evaluation.md
      - survival.md
      - p-values.md
  - What are they?:
      - biology.md
      - diff.md
      - knowledge.md
  - New patients:
      - predict.md
      - outcome.md
      - proteins.md
  - What comes out:
      - report.md
      - results.md
  - Reference:
      - glossary.md
      - options.md
      - summary.md
      - api.md
      - from-r.md
      - architecture.md
      - benchmarks.md
      - studies.md
