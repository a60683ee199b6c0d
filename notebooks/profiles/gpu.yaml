# The papers' backbones and settings on the full sets. On a small card, add `load_in_4bit: true` to a
# fusion or rim run. The Llama models are gated: accept their terms and run `hf auth login` first.
tef/fusion:
  - &mind {dataset: mind_en, model: Qwen/Qwen2.5-7B-Instruct, limit: 0, precision: ""}
  - {<<: *mind, dataset: mind_zh}
  - {<<: *mind, dataset: imdb_test}
tef/efficiency:
  - {dataset: mind_en, model: Qwen/Qwen2.5-1.5B-Instruct, limit: 400, rounds: 5, device: cuda, precision: bfloat16}
ruspan/rim:
  - &paper
    dataset: beetle
    model: meta-llama/Llama-3.2-1B-Instruct
    method: rim_reindexed
    precision: ""
    epochs: 5
    learning_rate: 2.0e-4
    batch_size: 16
    group_size: 4
    lora_rank: 64
    lora_alpha: 64
    lora_dropout: 0.1
  - {<<: *paper, method: rim}
  - {<<: *paper, method: rubric_first}
  - {<<: *paper, method: ruspan_condiff}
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
