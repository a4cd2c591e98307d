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
  - search:
      separator: '\W+'  # so that `lesion` finds `'lesion=[fear]'`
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
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]

extra_css: [site.css]
extra_javascript: [site.js]

nav:
  - index.md
  - Tutorials:
      - tutorial.md
      - tutorial-learning.md
      - tutorial-fitting.md
      - tutorial-social.md
  - Write a model:
      - parts.md
      - language.md
      - configuration.md
      - plugins.md
  - Train, fit or let live:
      - evolution.md
      - ppo.md
      - lives.md
      - fitting.md
      - social.md
      - gymnasium.md
      - sweeps.md
  - Read the results:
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
