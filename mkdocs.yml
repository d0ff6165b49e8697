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
      - explorers.md
      - files.md
      - estimators.md
      - evidence.md
      - large-tables.md
      - teaching.md
  - methods.md
  - api.md
  - command-line.md
  - deployment.md
  - limits.md
  - benchmarks.md
  - contributing.md
