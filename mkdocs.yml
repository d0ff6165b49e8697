site_name: dcviz
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: "*.py"
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Getting started: index.md
  - Guide:
      - reading.md
      - targets.md
      - explorers.md
      - workbench.md
      - results.md
      - rules.md
      - regions.md
      - maps.md
      - evidence.md
      - files.md
      - figures.md
      - handing-over.md
      - estimators.md
      - fields.md
      - large-tables.md
      - deployment.md
      - teaching.md
  - Reference:
      - columns.md
      - command-line.md
      - api.md
      - methods.md
      - limits.md
  - benchmarks.md
  - contributing.md
