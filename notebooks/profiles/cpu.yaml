# The runs whose records ship with the book: for each chapter, the parameters of each run.
# A list stands for a run with each of its values.

tef/fusion:
  # At the paper's size. A part is a quarter to half an hour of judging on one core.
  - &mind_8b
    dataset: mind_en_sample
    model: ibm-granite/granite-3.3-8b-instruct
    revision: 51dd4bc2ade4059a6bd87649d68aa11e4fb2529b
    precision: int8
    style: authors
    limit: 0
    part_size: 61
    part: [1, 2, 3, 4, 5, 6]
  - {<<: *mind_8b, dataset: mind_zh_sample, part_size: 49}
  - {<<: *mind_8b, style: [original, authors_minimal, authors_verbose]}
  - <<: *mind_8b
    dataset: speeches_test
    limit: 400
    part_size: 20
    part: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
  # Smaller models, with our own prompts.
  - &reviews
    dataset: imdb_test
    model: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
    precision: ""
    limit: 800
    part_size: 80
    part: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  - {<<: *reviews, limit: 400, style: verbose, part: [1, 2, 3, 4, 5]}
  - {<<: *reviews, limit: 400, style: minimal, part: [1, 2, 3, 4, 5]}
  # Without any_word, `support` and `oppose` hold under 1% of either model's probability.
  - {<<: *reviews, dataset: speeches_test, any_word: true, limit: 400, part_size: 50, part: [1, 2, 3, 4, 5, 6, 7, 8]}
  - &larger
    dataset: speeches_test
    any_word: true
    model: HuggingFaceTB/SmolLM3-3B
    revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
    precision: ""
    limit: 400
    part_size: 34
    part: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
  - {<<: *larger, dataset: mind_en_sample, any_word: false, limit: 0, part_size: 91, part: [1, 2, 3, 4]}
  - &granite {dataset: imdb_test, model: ibm-granite/granite-4.0-350m, limit: 400, precision: ""}
  - {<<: *granite, limit: 100, style: verbose}
  - {<<: *granite, limit: 100, style: minimal}
  # The shipped record of this one is in bfloat16, and manual/hardware sets it beside the parts above, in int8.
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
tef/efficiency:  # needs llama-server on PATH, and the package ctranslate2
  - &exact {dataset: mind_en_sample, model: HuggingFaceTB/SmolLM2-135M-Instruct, limit: 8, rounds: 3, llama_server: true}
  - &rounded {<<: *exact, model: HuggingFaceTB/SmolLM2-1.7B-Instruct, eight_bits: true, ctranslate: true}
  - {<<: *rounded, rounds: 5}  # the shipped record is from a CPU with AMX, and the one above from one with VNNI
ruspan/benchmarks:
  # The paper's settings, which are the chapter's defaults. Seed 0 of every row comes first, the cheapest on top.
  - &stance
    dataset: semeval2016
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    precision: ""
    seed: 0
    method: [sequence_classification_no_rubric, ruspan_no_align]
  - &beetle
    <<: *stance
    dataset: beetle
    method: [sequence_classification_no_rubric, ruspan_no_align, sequence_classification]
  - &names {<<: *beetle, method: ruspan_no_align, rubrics: names}
  - {<<: *beetle, method: rim_reindexed, perturb: true}
  - {<<: *stance, seed: 1}
  - {<<: *beetle, seed: 1}
  - {<<: *names, seed: 1}
  - {<<: *stance, seed: 2}
  - {<<: *beetle, seed: 2}
  - {<<: *names, seed: 2}
ruspan/throughput:
  - {dataset: scientsbank, model: HuggingFaceTB/SmolLM2-135M-Instruct, questions: 2, class_size: 12, rounds: 3, precision: bfloat16}
manual/hardware:
  - {dataset: mind_en_sample, model: HuggingFaceTB/SmolLM3-3B, experiment: precision, limit: 10}
  - {dataset: mind_en_sample, model: HuggingFaceTB/SmolLM2-135M-Instruct, experiment: size, limit: 240}
  - &lean {dataset: imdb_train, model: HuggingFaceTB/SmolLM2-1.7B-Instruct, experiment: lean, limit: 4}
  - {<<: *lean, dataset: [mind_en_dev, vast_dev], limit: 6}
  - {<<: *lean, dataset: speeches_dev, limit: 3, style: authors}
  - <<: *lean
    dataset: mind_en_sample
    model: ibm-granite/granite-3.3-8b-instruct
    limit: 7
    style: authors
    reference: bfloat16
apply/both:  # with the default model; each test draw is run once
  - {dataset: [schools, gwsd, semeval, news, vast, imdb, xstance, policy, speeches, hotels], model: "", precision: "", draws: 5, encoders: true}
apply/marks:  # with the default model
  - &curve {dataset: [beetle, scientsbank, istudio], model: "", precision: "", marks: [150, 300, 1000], draws: 5, pool: 1400, test_limit: 400}
  - {<<: *curve, dataset: asap_sas, pool: 1200, test_limit: 300}
  - {<<: *curve, dataset: beetle, marks: 1000, hold_out: questions}
  # Whole benchmarks, for the ranking in ruspan/benchmarks.
  - {dataset: [beetle, scientsbank], model: "", precision: "", marks: 0, hold_out: [answers, questions]}
manual/rerun:
  - {record: tef/imdb_test-granite-4.0-350m-824d16b6.json}
