# Formats the staged files with the tools that are installed: no build and no network. Enable it with `pre-commit install`.
repos:
  - repo: local
    hooks:
      - id: format
        name: format (if it changed files, git add them and commit again)
        entry: scripts/format
        language: script
        types_or: [c, c++, python]
