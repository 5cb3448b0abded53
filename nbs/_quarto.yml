project:
  type: website

format:
  html:
    theme: [cosmo, styles.scss]
    toc: true
    tbl-colwidths: false
    code-overflow: wrap
    html-math-method: mathml  # the default, MathJax, comes from a CDN
    include-after-body: search.html
    grid:
      body-width: 900px
      margin-width: 200px

filters: [readme_links.lua, boxes.lua]

website:
  navbar:
    background: dark
    search: true
    left:
      - text: First run
        href: guides/first_run.ipynb
      - text: API
        href: api/index.ipynb
  sidebar:
    style: floating
    collapse-level: 2
    contents:  # sidebar.yml adds the API pages
      - index.ipynb
      - section: Guides
        contents:
          - guides/first_run.ipynb
          - guides/models.ipynb
          - guides/ontologies.ipynb
          - guides/material.ipynb
          - guides/notebooks.ipynb
          - guides/safety.ipynb
          - guides/analysis.ipynb
          - guides/other_logs.ipynb
          - guides/experiments.ipynb
          - guides/variants.ipynb
          - guides/learning.ipynb
          - guides/agents.ipynb
      - section: Reference
        contents:
          - guides/log_format.ipynb
          - guides/performance.ipynb
          - guides/accuracy.ipynb

metadata-files: [nbdev.yml, sidebar.yml]
