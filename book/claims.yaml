# What each claim compares. T is for TEF's paper, R for RUSPAN's, and A for our additions.
#
# Every whole run in book/results that a comparison admits gives it a row, and so does every such run of the cpu
# profile that has no record yet. The `sentence` is written from the rows. `written_from` keeps their counts at that
# time: when they change, the page says so, and a test fails until the sentence has been read against them again.
#
#   kind           the kind of record
#   methods        what the claim is about; of several, the weakest in that run
#   rivals         what it is set against; of several, the strongest in that run
#   measure        accuracy, unless another of tefspan.book.measures is named, or speed
#   above, below   where the claim puts the lead in points, or the ratio of speeds; by default above 0.
#                  "As good as" is a loss of under 3 points, unless the paper gives a margin
#   where          patterns that a run's parameters must match
#   table, split   for RUSPAN: the paper's table that the tests belong with, and a pattern for their names, or
#                  for the job of a timing
#   by_dimension   for TEF: a row for each of MIND's dimensions
#   paper          the paper's own figure, where its tables do not give one

T1:
  words: TEF beats asking once, and both votes
  chapter: tef/results
  sentence: >-
    TEF beat its strongest rival in none of our runs. In four it fell clearly behind asking once, and two of those have a
    model of the paper's size, asked the authors' way and ours.
  written_from: "4 contradict, 5 are unclear"
  comparisons:
    - &main {kind: tef, methods: [tef], rivals: [direct, majority_vote, soft_vote], where: {style: authors|original, direct: "True"}}
T2:
  words: TEF never trails by much on any of MIND's dimensions
  chapter: tef/results
  sentence: >-
    In every run on MIND's English sample, TEF trailed asking once on Politics and on Society by far more than the
    paper's margin, while the Chinese sample settles no dimension either way.
  written_from: "7 contradict, 17 are unclear"
  comparisons:
    - {<<: *main, above: -2.6, by_dimension: true, where: {dataset: mind_.*, style: authors|original, direct: "True"}}
T3:
  words: Either half of TEF still beats Soft Vote
  chapter: tef/ablations
  sentence: >-
    Neither half fell clearly below Soft Vote, but both beat it in only four runs, and by far less than in the paper.
  written_from: "4 support, 5 are unclear"
  comparisons:
    - {<<: *main, methods: [tef_no_entropy, tef_no_log_odds], rivals: [soft_vote]}
T4:
  words: TEF's confidence is the best calibrated
  chapter: tef/calibration
  sentence: >-
    TEF was the best calibrated only on film reviews with one model, and on speeches and MIND it was clearly not.
  written_from: "1 supports, 7 contradict, 1 is unclear"
  comparisons:
    - {<<: *main, measure: calibration, paper: TEF's is lowest}
T5:
  words: TEF stays best under a longer and a shorter prompt
  chapter: tef/robustness
  sentence: >-
    Under another prompt TEF clearly lost to asking once in three runs of six. It was narrowly the best in one, with
    our largest model and the shortest prompt, and there it did not beat guessing.
  written_from: "1 supports, 3 contradict, 2 are unclear"
  comparisons:
    - {<<: *main, where: {style: .*(verbose|minimal), direct: "True"}, paper: TEF is best}
T6:
  words: Judging sentences costs about three times as much as asking once
  chapter: tef/efficiency
  sentence: >-
    With nothing shared between the prompts, judging each sentence took about four times as long as asking once,
    which is just past the range that we had allowed.
  written_from: "1 contradicts"
  comparisons:
    - kind: tef_speed
      methods: ["Direct, sorted batches"]
      rivals: ["transformers, sorted batches"]
      measure: speed
      above: 2
      below: 4
      paper: about 3

R1:
  words: RUSPAN is as good as a classifier, and as retrieval
  chapter: ruspan/benchmarks
  sentence: >-
    RUSPAN was within the noise of its better rival on every test but the small model's unseen questions, where a
    classifier beat it; our intervals are mostly too wide to show or rule out a loss of 3 points.
  written_from: "1 supports, 6 are unclear"
  comparisons:
    - &trained
      kind: ruspan
      methods: [ruspan_no_align]
      rivals: [sequence_classification, sequence_classification_no_rubric, rim_reindexed]  # which is retrieval
      measure: macro_f1
      above: -3
R2:
  words: RUSPAN beats trained generation, and answer-rubric alignment
  chapter: ruspan/benchmarks
  sentence: >-
    We could not tell RUSPAN from trained generation on any test, since every gap was within the noise, and we did
    not run answer-rubric alignment.
  written_from: "5 are unclear"
  comparisons:
    - {<<: *trained, rivals: [trained_generation, answer_rubric_alignment], above: 0}
R3:
  words: RIM carries over better to data that it was not trained on
  chapter: ruspan/transfer
  sentence: >-
    As in the paper, RIM led on the Portuguese set and trailed on the German one, but here it also trailed on
    iStudio; each gap is larger than the noise, and yet none is clear over so few questions.
  written_from: "3 are unclear"
  comparisons:
    - {<<: *trained, methods: [rim_reindexed], rivals: [ruspan_no_align], above: 0, table: transfer}
    - {<<: *trained, methods: [rim], rivals: [ruspan_no_align], above: 0, table: transfer}
R4:
  words: RUSPAN is faster than retrieval and generation
  chapter: ruspan/throughput
  sentence: >-
    RUSPAN was faster than both in every round, though its lead over retrieval was only about a quarter.
  written_from: "1 supports"
  comparisons:
    - kind: ruspan_speed
      methods: [RUSPAN]
      rivals: [Rubric retrieval, Trained generation]
      measure: speed
      above: 1
      where: {jobs: .*baselines.*}
      split: baselines
      paper: much faster
R5:
  words: Middle levels are hardest, and RUSPAN is as good as any on them
  chapter: ruspan/levels
  sentence: >-
    The middle level was the hardest in every test, and RUSPAN never led its strongest rival on it, though none of
    its losses was clear.
  written_from: "10 support, 8 are unclear"
  comparisons:
    - {<<: *trained, rivals: [], measure: ends_over_middle, above: 0, paper: the middle is hardest}
    - <<: *trained
      rivals: [sequence_classification, sequence_classification_no_rubric, rim_reindexed, trained_generation]
      measure: middle_f1
      paper: best or nearly best
R6:
  words: Rubric text does not help a classifier
  chapter: ruspan/rubrics
  sentence: >-
    With a small model, the classifier that was shown the rubrics, in one seed, did no better on Beetle's unseen
    answers, and worse on its unseen questions.
  written_from: "2 support"
  comparisons:
    - {<<: *trained, methods: [sequence_classification_no_rubric], rivals: [sequence_classification], paper: no gain}
R7:
  words: Level names can do as well as detailed rubrics
  chapter: ruspan/rubrics
  sentence: >-
    With a small model, three seeds with the names alone did no worse than two with the whole rubrics, on either of
    Beetle's tests.
  written_from: "2 support"
  comparisons:
    - {<<: *trained, methods: [ruspan_no_align names_only], rivals: [ruspan_no_align], paper: at times as good}
R8:
  words: The sample solution can be left out
  chapter: ruspan/rubrics
  sentence: >-
    We have not run it, and the paper's own change of a tenth of a point is far within the noise.
  written_from: "no rows"
  comparisons:
    - {<<: *trained, methods: [ruspan_no_align no_solution], rivals: [ruspan_no_align], paper: -0.1 on ASAP-SAS}
R9:
  words: On another task RUSPAN loses at most a point, and gains on an unseen target
  chapter: ruspan/tasks
  sentence: >-
    With a small model and three seeds, RUSPAN was behind a classifier by a few points on the seen targets and by
    more on the unseen one, but the seeds differ too much to settle either.
  written_from: "2 are unclear"
  comparisons:
    - &task
      <<: *trained
      rivals: [sequence_classification, sequence_classification_no_rubric]
      table: other_tasks
      split: (?!semeval2016 UQ)
      above: -1
    - {<<: *task, split: semeval2016 UQ, above: 0, where: {dataset: semeval2016}}

A1:
  words: Reading the instruction once makes TEF faster
  chapter: tef/efficiency
  sentence: >-
    It was several times as fast as plain batches, with the same routines for the matrix products on both sides.
  written_from: "1 supports"
  comparisons:
    - kind: tef_speed
      methods: ["tefspan, PyTorch's linear layers"]
      rivals: ["transformers, sorted batches"]
      measure: speed
      above: 1
A2:
  words: Removing the model's lean makes TEF more accurate
  chapter: tef/results
  sentence: >-
    It helped greatly in two runs, did clear harm in both of our largest model's runs on MIND's English sample, and
    made no clear difference in the others.
  written_from: "2 support, 2 contradict, 5 are unclear"
  comparisons:
    - {<<: *main, methods: [tef descriptions], rivals: [tef], paper: ""}
A3:
  words: A fit to labelled posts improves TEF's confidence
  chapter: tef/calibration
  sentence: >-
    It helped on speeches and on MIND, and made no difference on film reviews, where the confidence was already good.
    On MIND's English sample it also made TEF far more often right, in every run.
  written_from: "7 support, 2 are unclear"
  comparisons:
    - {<<: *main, methods: [tef labels], rivals: [tef], measure: brier, paper: ""}
A6:
  words: A fitted temperature improves a scorer's confidence
  chapter: ruspan/levels
  sentence: >-
    It lowered the calibration error in all tests but one, and clearly so mostly where the questions were new.
  written_from: "5 support, 6 are unclear"
  comparisons:
    - {<<: *trained, methods: [ruspan_no_align tempered], rivals: [ruspan_no_align], measure: calibration, above: 0, paper: ""}
