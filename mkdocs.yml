site_name: synthstat
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another host
use_directory_urls: false  # so that the site also opens from a folder
strict: true
hooks: [docs/site.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}  # the types are in the signatures
            docstring_section_style: list
            show_root_heading: true
            show_source: false
            show_bases: false
            merge_init_into_class: true
nav:
  - README.md
  - Learn:
      - vignettes/README.md
      - vignettes/1-first-synthesis.md
      - vignettes/2-synthpop.md
      - vignettes/3-utility.md
      - vignettes/4-risk.md
      - vignettes/5-analysis.md
      - vignettes/6-from-r.md
      - vignettes/7-workshop.md
      - vignettes/8-workshop-solutions.md
      - vignettes/9-households.md
      - vignettes/10-panel.md
      - vignettes/11-register.md
  - Workshop without code:
      - docs/workshop.md
      - docs/workshop-answers.md
  - Synthesise:
      - docs/checking.md
      - docs/synthesis.md
      - docs/personal.md
      - docs/groups.md
      - docs/rules.md
      - docs/weights.md
      - docs/scale.md
  - Methods:
      - docs/choosing.md
      - docs/auto.md
      - docs/methods.md
      - docs/guarded.md
      - docs/whole-table.md
      - docs/neural.md
      - docs/privacy.md
  - Judge and release:
      - docs/confidentiality.md
      - docs/utility.md
      - docs/risk.md
      - docs/sdc.md
      - docs/report.md
      - docs/recipes.md
      - docs/inference.md
  - Reference:
      - docs/files.md
      - docs/r.md
      - docs/synthpop.md
      - docs/api.md
      - docs/benchmarks.md
      - docs/development.md
      - docs/licences.md
      - CHANGELOG.md
