# The papers' backbones and settings on the full sets. `tefspan book --profile gpu --plan` gives their cost.
# Each model loads at the revision in lib/tefspan/engine/models.py.
# The Llama models are gated: accept their terms and run `hf auth login` first.
# A list stands for a run with each of its values.
tef/fusion:
  - &asked
    dataset: [mind_en, mind_zh]
    model: [Qwen/Qwen2.5-7B-Instruct, meta-llama/Meta-Llama-3-8B-Instruct, Qwen/Qwen3-14B]
    style: authors
    limit: 0
    precision: ""
  - {<<: *asked, model: Qwen/Qwen2.5-7B-Instruct, style: [authors_verbose, authors_minimal]}
  - {<<: *asked, model: Qwen/Qwen2.5-7B-Instruct, dataset: [imdb_test, vast_test]}
tef/construction:
  - {<<: &mind {dataset: mind_en, model: Qwen/Qwen2.5-7B-Instruct, precision: ""}, limit: 500, new_posts: 100, edits: 50, max_tokens: 200, gwsd: true}
tef/mind:
  - {<<: *mind, limit: 500}
tef/corrections:
  - {<<: *mind, dataset: imdb_train, limit: 1000, nli_model: facebook/bart-large-mnli}
  - {<<: *mind, dataset: vast_dev, limit: 1000, nli_model: facebook/bart-large-mnli}
tef/efficiency:
  - {dataset: mind_en, model: Qwen/Qwen2.5-1.5B-Instruct, limit: 400, rounds: 5, device: cuda, precision: bfloat16}
ruspan/rubrics:
  - {dataset: alice_lp, model: Qwen/Qwen2.5-7B-Instruct, limit: 0, max_tokens: 120, write_solution: false}
ruspan/benchmarks:
  # The authors' files, and the chapter's defaults, which are the paper's settings for its 1B and 3B backbones.
  # The four alignments are one family and retrieval is reindexed RIM, so each model is trained once.
  # One benchmark at a time. The larger backbones train at a lower rate, and ALICE-LP for fewer epochs.
  - &small
    dataset: [beetle, scientsbank, asap_sas, pt_asag, istudio]
    model: [meta-llama/Llama-3.2-1B-Instruct, meta-llama/Llama-3.2-3B-Instruct]
    method: [ruspan_no_align, rim, rim_reindexed, sequence_classification, sequence_classification_no_rubric,
      answer_rubric_alignment]
    precision: ""
    gradient_checkpointing: true
  - &large {<<: *small, model: [mistralai/Mistral-7B-v0.1, meta-llama/Llama-3.1-8B-Instruct], learning_rate: 5.0e-5}
  - {<<: *small, dataset: alice_lp, epochs: 3}
  - {<<: *large, dataset: alice_lp, epochs: 3}
  - &generation
    <<: *small
    dataset: [beetle, scientsbank, asap_sas, pt_asag, istudio, alice_lp]
    model: [meta-llama/Llama-3.2-1B-Instruct, meta-llama/Llama-3.2-3B-Instruct, mistralai/Mistral-7B-v0.1,
      meta-llama/Llama-3.1-8B-Instruct]
    method: [trained_generation, zero_shot_generation]
    epochs: 3
    learning_rate: 1.0e-4
  # Transfer.
  - <<: [&joint {dataset: beetle+scientsbank+asap_sas, test_on: istudio+alice_lp+pt_asag, epochs: 2, seed: [0, 1, 2]}, *small]
    method: &masks [ruspan_no_align, rim, rim_reindexed]
  - {<<: [*joint, *large], method: *masks}
  - {<<: [*joint, *generation]}
  # Ablations.
  - &ablation {<<: *small, dataset: [beetle, scientsbank, istudio], method: ruspan_no_align, rubrics: names}
  - {<<: *ablation, dataset: alice_lp, epochs: 3, rubrics: [names, _build/rubrics/alice_lp.yaml]}
  - {<<: *ablation, dataset: asap_sas, rubrics: own, solution: false}
  # Other tasks.
  - &tasks
    <<: *small
    dataset: [piqa, figqa, xstance, semeval2016, imdb, ag_news, eic]
    method: [ruspan_no_align, sequence_classification]
  - {<<: *tasks, dataset: [xstance, semeval2016, imdb, ag_news, eic], method: sequence_classification_no_rubric}
  # An interval covers seeds only with three. These complete them for the smallest backbone, on one set for each claim.
  - &seeds
    <<: *small
    dataset: beetle
    model: meta-llama/Llama-3.2-1B-Instruct
    seed: [1, 2]
    method: [ruspan_no_align, rim_reindexed, sequence_classification, sequence_classification_no_rubric,
      answer_rubric_alignment]
  - {<<: *seeds, method: trained_generation, epochs: 3, learning_rate: 1.0e-4}
  - {<<: *seeds, method: ruspan_no_align, rubrics: names}
  - {<<: *seeds, method: ruspan_no_align, dataset: asap_sas, solution: [true, false]}
  - {<<: *seeds, method: [ruspan_no_align, sequence_classification_no_rubric], dataset: semeval2016}
ruspan/throughput:
  - dataset: scientsbank
    model: meta-llama/Llama-3.2-1B-Instruct
    questions: 15
    class_size: 50
    steps: 20
    rounds: 5
    device: cuda
    precision: bfloat16
manual/hardware:
  - {dataset: mind_en, model: HuggingFaceTB/SmolLM3-3B, experiment: precision, limit: 200, device: cuda}
apply/marks:
  - {dataset: [beetle, pt_asag], model: "", marks: 0, precision: ""}
apply/both:
  - {dataset: [schools, gwsd, semeval, news, vast, imdb, xstance, policy, speeches, hotels], model: Qwen/Qwen2.5-7B-Instruct, precision: "", draws: 5, encoders: true}
