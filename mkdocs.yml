site_name: rankgauge
site_description: Exact, fast evaluation of hash codes, re-identification and image–text retrieval
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Start: index.md
  - Tasks:
      - Hashing: hashing.md
      - Re-identification: reid.md
      - Image–text: image-text.md
      - Other retrieval: retrieval.md
  - Tables, plots and reports: publishing.md
  - Metrics and conventions: metrics.md
  - Files: files.md
  - Moving from scripts: migrating.md
  - Performance: performance.md
  - API: api.md
  - Architecture: architecture.md
