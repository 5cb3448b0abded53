project:
  output-dir: _docs

website:
  title: "rlm_lit"
  site-url: "/"
  description: "Recursive Language Models for people who study them"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
