# The runs whose records ship with the book: for each chapter, the parameters of each run.
tef/fusion:
  - {dataset: imdb_test, model: HuggingFaceTB/SmolLM2-1.7B-Instruct, limit: 200, direct: false, precision: ""}
  - {dataset: mind_en_sample, model: HuggingFaceTB/SmolLM2-135M-Instruct, limit: 0, precision: ""}
tef/prompts:
  - {dataset: imdb_train, model: HuggingFaceTB/SmolLM2-1.7B-Instruct, limit: 40, precision: ""}
tef/efficiency:  # needs llama-server on PATH
  - {dataset: mind_en_sample, model: HuggingFaceTB/SmolLM2-135M-Instruct, limit: 8, rounds: 3, llama_server: true}
ruspan/rim:
  - &beetle {dataset: beetle, model: HuggingFaceTB/SmolLM2-135M-Instruct, method: rim_reindexed, epochs: 2, precision: ""}
  - {<<: *beetle, method: rubric_first}
ruspan/throughput:
  - {dataset: scientsbank, model: HuggingFaceTB/SmolLM2-135M-Instruct, questions: 2, class_size: 30, steps: 1, rounds: 3}
