format: jb-book
root: book/index
parts:
  - caption: I. TEF
    chapters:
      - file: notebooks/tef/derivation
      - file: notebooks/tef/fusion
      - file: notebooks/tef/prompts
      - file: notebooks/tef/efficiency
  - caption: II. RUSPAN
    chapters:
      - file: notebooks/ruspan/architecture
      - file: notebooks/ruspan/rim
      - file: notebooks/ruspan/throughput
  - caption: Manual
    chapters:
      - file: book/manual/install
      - file: book/manual/profiles
      - file: notebooks/manual/hardware
      - file: book/manual/files
      - file: book/manual/data
      - file: book/manual/api
      - file: book/manual/contributing
      - file: book/references
