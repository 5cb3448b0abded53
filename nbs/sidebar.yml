website:
  sidebar:
    contents:
      - index.ipynb
      - section: Guides
        contents:
          - guides/first_run.ipynb
          - guides/ontologies.ipynb
          - guides/material.ipynb
          - guides/notebooks.ipynb
          - guides/safety.ipynb
          - guides/analysis.ipynb
          - guides/other_logs.ipynb
          - guides/experiments.ipynb
          - guides/agents.ipynb
      - section: Reference
        contents:
          - guides/log_format.ipynb
          - guides/performance.ipynb
          - guides/accuracy.ipynb
      - auto: api
