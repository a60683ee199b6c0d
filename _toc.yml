format: jb-book
root: book/index
parts:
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
      - file: notebooks/ruspan/architecture
      - file: notebooks/ruspan/rim
      - file: notebooks/ruspan/throughput
  - caption: Manual
    chapters:
      - file: book/manual/install
      - file: book/manual/reports
      - file: book/manual/profiles
      - file: notebooks/manual/hardware
      - file: book/manual/servers
      - file: book/manual/files
      - file: book/manual/data
      - file: book/manual/api
      - file: book/manual/contributing
      - file: book/references
