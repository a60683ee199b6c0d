# The papers' backbones and settings on the full sets. On a small card, add `load_in_4bit: true` to a
# fusion or rim run. The Llama models are gated: accept their terms and run `hf auth login` first.
tef/fusion:
  - &mind {dataset: mind_en, model: Qwen/Qwen2.5-7B-Instruct, limit: 0, precision: ""}
  - {<<: *mind, dataset: mind_zh}
  - {<<: *mind, style: verbose}
  - {<<: *mind, style: minimal}
  - {<<: *mind, dataset: mind_zh, style: verbose}
  - {<<: *mind, dataset: mind_zh, style: minimal}
  - {<<: *mind, model: meta-llama/Meta-Llama-3-8B-Instruct}
  - {<<: *mind, model: meta-llama/Meta-Llama-3-8B-Instruct, dataset: mind_zh}
  - {<<: *mind, model: Qwen/Qwen3-14B}
  - {<<: *mind, model: Qwen/Qwen3-14B, dataset: mind_zh}
  - {<<: *mind, dataset: imdb_test}
  - {<<: *mind, dataset: vast_test}
tef/construction:
  - {<<: *mind, limit: 500, new_posts: 100, edits: 50, max_tokens: 200, gwsd: true}
tef/mind:
  - {<<: *mind, limit: 500}
tef/corrections:
  - {<<: *mind, dataset: imdb_train, limit: 1000, nli_model: facebook/bart-large-mnli}
  - {<<: *mind, dataset: vast_dev, limit: 1000, nli_model: facebook/bart-large-mnli}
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
