format: jb-book
root: notebooks/start/index
parts:
  - caption: Start
    chapters:
      - file: notebooks/start/tour
      - file: notebooks/start/claims
  - caption: I. TEF
    chapters:
      - file: notebooks/tef/votes
      - file: notebooks/tef/derivation
      - file: notebooks/tef/fusion
      - file: notebooks/tef/prompts
      - file: notebooks/tef/construction
      - file: notebooks/tef/mind
      - file: notebooks/tef/results
      - file: notebooks/tef/ablations
      - file: notebooks/tef/calibration
      - file: notebooks/tef/robustness
      - file: notebooks/tef/corrections
      - file: notebooks/tef/efficiency
  - caption: II. RUSPAN
    chapters:
      - file: notebooks/ruspan/inputs
      - file: notebooks/ruspan/architecture
      - file: notebooks/ruspan/rim
      - file: notebooks/ruspan/benchmarks
      - file: notebooks/ruspan/transfer
      - file: notebooks/ruspan/levels
      - file: notebooks/ruspan/throughput
      - file: notebooks/ruspan/rubrics
      - file: notebooks/ruspan/tasks
  - caption: III. Your data
    chapters:
      - file: notebooks/apply/both
      - file: notebooks/apply/posts
      - file: notebooks/apply/answers
      - file: notebooks/apply/marks
  - caption: End
    chapters:
      - file: book/closing
      - file: book/glossary
      - file: book/references
  - caption: Manual
    chapters:
      - file: book/manual/setup
      - file: book/manual/jobs
      - file: book/manual/measure
      - file: book/manual/shares
      - file: book/manual/marks
      - file: book/manual/profiles
      - file: notebooks/manual/rerun
      - file: notebooks/manual/parameters
      - file: notebooks/manual/hardware
      - file: book/manual/servers
      - file: book/manual/files
      - file: book/manual/data
      - file: book/manual/api
      - file: book/manual/contributing
      - file: CHANGELOG
