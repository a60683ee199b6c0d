# The runs whose records ship with the book: for each chapter, the parameters of each run.
tef/fusion:
  - &granite {dataset: imdb_test, model: ibm-granite/granite-4.0-350m, limit: 400, precision: ""}
  - {<<: *granite, limit: 100, style: verbose}
  - {<<: *granite, limit: 100, style: minimal}
  - {<<: *granite, dataset: vast_test}
  - {<<: *granite, dataset: mind_en_sample, limit: 0}
  - {<<: *granite, dataset: mind_zh_sample, limit: 0}
  - &smallest {dataset: imdb_test, model: HuggingFaceTB/SmolLM2-135M-Instruct, limit: 400, precision: ""}
  - {<<: *smallest, dataset: vast_test}
  - {<<: *smallest, dataset: mind_en_sample, limit: 0}
  - {dataset: imdb_test, model: HuggingFaceTB/SmolLM2-1.7B-Instruct, limit: 200, direct: false, precision: ""}
  - {dataset: vast_test, model: HuggingFaceTB/SmolLM2-1.7B-Instruct, limit: 100, direct: false, precision: ""}
  - {dataset: mind_en_sample, model: HuggingFaceTB/SmolLM3-3B, limit: 0, direct: false, precision: ""}
tef/construction:
  - {<<: *granite, dataset: mind_en_sample, limit: 24, new_posts: 4, edits: 2, max_tokens: 100, gwsd: true}
tef/mind:
  - {dataset: mind_en_dev, model: HuggingFaceTB/SmolLM3-3B, limit: 0, precision: ""}
tef/corrections:
  - &default
    dataset: imdb_train
    model: HuggingFaceTB/SmolLM2-1.7B-Instruct
    limit: 40
    direct: false
    nli_model: facebook/bart-large-mnli
    precision: ""
  - {<<: *default, dataset: vast_dev}
  - {<<: *granite, dataset: imdb_train, limit: 40}
  - {<<: *granite, dataset: vast_dev, limit: 40}
tef/prompts:
  - {dataset: imdb_train, model: HuggingFaceTB/SmolLM2-1.7B-Instruct, limit: 40, precision: ""}
tef/efficiency:  # needs llama-server on PATH
  - {dataset: mind_en_sample, model: HuggingFaceTB/SmolLM2-135M-Instruct, limit: 8, rounds: 3, llama_server: true}
ruspan/rim:
  - &beetle {dataset: beetle, model: HuggingFaceTB/SmolLM2-135M-Instruct, method: rim_reindexed, epochs: 2, precision: ""}
  - {<<: *beetle, method: rubric_first}
ruspan/throughput:
  - {dataset: scientsbank, model: HuggingFaceTB/SmolLM2-135M-Instruct, questions: 2, class_size: 30, steps: 1, rounds: 3}
manual/hardware:
  - {dataset: mind_en_sample, model: HuggingFaceTB/SmolLM3-3B, experiment: precision, limit: 10}
  - {dataset: mind_en_sample, model: HuggingFaceTB/SmolLM2-135M-Instruct, experiment: size, limit: 240}
