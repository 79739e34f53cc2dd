site_name: rankgauge
site_description: Exact, fast evaluation of hash codes, re-identification, image–text retrieval and named benchmarks
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            merge_init_into_class: true
            # Classes' other attributes are the engine's.
            filters: ["^(add|gather|by_query|for_logging|from_scores|preset|from_grades|save|records|signature|to_markdown|to_latex|to_csv)$"]
nav:
  - Start: index.md
  - Your task:
      - Hashing: hashing.md
      - Re-identification: reid.md
      - Image–text: image-text.md
      - Qrels and runs: named.md
      - Other retrieval: retrieval.md
      - Benchmarks by name: protocols.md
  - Your paper and your training:
      - A paper's experiments: paper.md
      - During training: training.md
      - Moving from scripts: migrating.md
  - When you need more:
      - Two stages and many vectors: stages.md
      - Corrections at test time: corrections.md
      - Tables: publishing.md
      - Figures: figures.md
      - The report: report.md
      - Comparing two models: gate.md
      - Thresholds: thresholds.md
      - The cost of smaller embeddings: compression.md
      - Auditing a test set: audit.md
  - Reference:
      - Metrics and conventions: metrics.md
      - Files: files.md
      - Performance: performance.md
      - API: api.md
      - Upgrading: upgrading.md
      - Architecture: architecture.md
