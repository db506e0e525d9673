site_name: hf-sedd
site_dir: build/site
strict: true
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
markdown_extensions: [pymdownx.superfences, {toc: {permalink: true}}]
hooks: [scripts/reference_pages.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            members_order: source
            filters: ["!^_"]
nav:
  - Start: index.md
  - Guides:
      - guides/sort-tickets.md
      - guides/extract-fields.md
      - guides/promise-an-error-rate.md
      - guides/serve.md
      - guides/data-lake.md
      - guides/fill-gaps.md
      - guides/train-a-model.md
      - guides/bring-a-checkpoint.md
      - guides/publish-and-pin.md
      - guides/several-gpus.md
      - playground.md
  - System One:
      - Questions and answers: system-one.md
      - documents.md
      - values.md
      - backbones.md
      - backbones/embedding.md
      - backbones/nli.md
      - backbones/classifier.md
      - backbones/qa.md
      - backbones/tagger.md
      - backbones/decision.md
      - settings.md
      - frames.md
      - batch.md
      - files.md
      - clusters.md
      - long-documents.md
      - unreadable-text.md
      - calibration.md
      - evaluation.md
      - drift.md
      - media.md
      - system-one-training.md
      - distilling.md
      - server.md
      - export.md
      - engine.md
  - Diffusion:
      - sedd.md
      - sedd-options.md
      - masked-lms.md
      - block-diffusion.md
      - converting.md
      - large-models.md
      - sedd-evaluation.md
      - sedd-training.md
      - transformers.md
      - sedd-runs.md
  - Artifacts:
      - artifacts.md
      - publishing.md
      - your-models.md
      - security.md
      - checkpoints.md
      - devices.md
      - architecture.md
  - glossary.md
  - Figures: [accuracy.md, accuracy-documents.md, performance.md, performance-diffusion.md, performance-artifacts.md]
  - Reference:
      - api/system_one.md
      - api/hf_sedd.md
      - api/hub_audit.md
      - api/playground.md
      - api/system-one-command.md
      - api/hf-sedd-command.md
      - api/hub-audit-command.md
