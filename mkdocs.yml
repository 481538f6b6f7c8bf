site_name: fastfit
site_description: Fast, accurate linear models and metrics with a C++ core
site_dir: build/site
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  font: false  # The pages fetch nothing from other hosts.
  features: [navigation.tabs, navigation.footer, content.code.copy, search.highlight]

extra_css: [style.css]

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [tools/api_reference.py]
            merge_init_into_class: true
            docstring_style: numpy
            docstring_section_style: list
            # The rest are scikit-learn's protocol, and the same for every estimator.
            filters: ["!^_", "!^[gs]et_(params|metadata_routing|\\w+_request)$"]
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true

nav:
  - Getting started:
      - Overview: index.md
      - getting-started/install.md
      - Tutorial: getting-started/tutorial.md
      - getting-started/ideas.md
  - Guides:
      - guides/tables.md
      - guides/additive.md
      - guides/curves.md
      - guides/regularization.md
      - guides/counts.md
      - guides/robust.md
      - guides/groups.md
      - guides/metrics.md
      - guides/explaining.md
      - guides/formulas.md
      - guides/inference.md
      - guides/fixed-effects.md
      - guides/command-line.md
      - guides/production.md
      - guides/export.md
      - guides/large-data.md
  - Reference:
      - API:
          - reference/api/index.md
          - reference/api/linear_model.md
          - reference/api/terms.md
          - reference/api/metrics.md
          - reference/api/inference.md
          - reference/api/optimize.md
          - reference/api/io.md
          - reference/api/export.md
          - reference/api/plot.md
          - reference/api/dask.md
          - reference/api/exceptions.md
      - Data:
          - reference/input.md
          - reference/tables.md
          - reference/encoder.md
          - reference/terms.md
          - reference/files.md
          - reference/streaming.md
      - Models:
          - reference/additive.md
          - reference/least-squares.md
          - reference/regularization.md
          - reference/counts.md
          - reference/solvers.md
          - reference/many-fits.md
      - Evaluation and inference:
          - reference/metrics.md
          - reference/explaining.md
          - reference/formulas.md
          - reference/inference.md
          - reference/fixed-effects.md
      - Deployment:
          - reference/model-files.md
          - reference/command-line.md
          - reference/production.md
          - reference/export.md
      - reference/coming-from.md
  - Internals:
      - internals/benchmarks.md
      - internals/architecture.md
      - internals/extending.md
      - internals/contributing.md
