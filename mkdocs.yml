site_name: agentlab
site_description: Experiments on emotion in artificial agents
site_dir: build/site
strict: true

theme:
  name: readthedocs
  highlightjs: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            members_order: source
            filters: ["!^_"]

extra_css: [site.css]

nav:
  - index.md
  - Tutorials:
      - tutorial.md
      - tutorial-learning.md
      - tutorial-fitting.md
  - Your own experiment:
      - parts.md
      - language.md
      - configuration.md
      - lives.md
      - fitting.md
      - evolution.md
      - ppo.md
      - gymnasium.md
      - sweeps.md
      - plugins.md
  - Results:
      - analysis.md
      - individuals.md
      - inside.md
      - python-api.md
      - run-folder.md
  - Published studies:
      - fear.md
      - exploration.md
      - replication.md
  - Look-up:
      - reference.md
      - glossary.md
      - performance.md
      - platforms.md
      - architecture.md
      - compiler.md
