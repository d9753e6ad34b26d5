# scripts/docs builds this. The site needs no network: maths is MathML, and fonts are the reader's.
site_name: gmmsim
use_directory_urls: false
exclude_docs: tools/
hooks: [docs/tools/site_hooks.py]
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.arithmatex: {generic: true}
  - toc: {permalink: true}
nav:
  - index.md
  - tutorial.md
  - glossary.md
  - Guide:
      - studies.md
      - experiments.md
      - choosing.md
      - results.md
      - surfaces.md
      - figures.md
      - fitting.md
      - extending.md
      - store.md
      - cluster.md
  - Evidence:
      - findings.md
      - methods.md
      - theory.md
      - performance.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - reference/studies.md
      - reference/python.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - architecture.md
