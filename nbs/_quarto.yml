project:
  type: website

format:
  html:
    theme: [cosmo, styles.scss]
    toc: true
    code-overflow: wrap
    grid:
      body-width: 900px

filters: [readme_links.lua]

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

metadata-files: [nbdev.yml, sidebar.yml]
