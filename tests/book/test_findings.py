"""What we wrote of our results is true of the records that ship. When one fails, rewrite the words that it names."""

import runpy
from pathlib import Path

import pytest
from tefspan.book import claims, measures, published, ruspan_runs, tef_runs

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", autouse=True)
def in_the_book():
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        yield


@pytest.fixture(scope="module")
def found():
    return claims.with_rows()


@pytest.fixture(scope="module")
def runs():
    return tef_runs.read_runs()


def leads(claim):
    return [row.lead for row in claim.rows if row.lead]


def test_every_claims_sentence_was_written_from_its_rows(found):
    changed = {key: claim.counts for key, claim in found.items() if claim.counts != claim.written_from}
    assert not changed, (
        "In book/claims.yaml, read these claims' sentences against their rows, then set written_from."
    )


def test_the_readme_holds_the_findings_of_the_records(run_cells):
    findings = run_cells("start/index", {}, until="findings")["findings"]
    with_findings = runpy.run_path(ROOT / "scripts/readme.py")["with_findings"]
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    assert text == with_findings(text, findings), "Run: tefspan book --only index; python scripts/readme.py"


def test_results_and_the_first_finding_say_that_tef_at_best_draws_level_with_asking_once(runs):
    for measure in ("accuracy", "macro_f1"):
        results = {claims.result_of(run.estimate("tef", "direct", measure)) for run in runs}
        assert claims.UNCLEAR in results and claims.SUPPORTS not in results


def test_results_says_that_tef_is_never_clearly_behind_counting_votes_and_often_ahead(runs):
    results = [claims.result_of(run.estimate("tef", "majority_vote")) for run in runs]
    assert claims.CONTRADICTS not in results and 2 * results.count(claims.SUPPORTS) > len(runs)


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
def test_results_says_that_each_clear_loss_is_mostly_the_thresholds_and_names_one_that_is_not(run_cells):
    chapter = run_cells("tef/results", {}, until="thresholds")
    gaps = chapter["gaps"]
    staying = gaps["at its best threshold"] / gaps.accuracy
    for run in chapter["runs"]:
        if run.estimate("tef", "direct").high < 0:
            assert staying[run.title] < 0.5
        if (run.model, run.dataset) == ("granite-3.3-8b", "speeches_test"):
            assert staying[run.title] > 0.5


def test_the_second_finding_is_of_our_worst_case(runs):
    worst = min(runs, key=lambda run: run.estimate("tef", "direct").value)
    assert (worst.model, worst.dataset) == ("SmolLM2-1.7B", "speeches_test")


def test_the_findings_say_that_the_descriptions_never_helped_the_largest_model_and_where_they_did_harm(runs):
    for run in (run for run in runs if run.model == runs[0].model):
        unaided = run.estimate("tef descriptions", "tef")
        assert unaided.value < 0
        assert (unaided.high < 0) == (run.mind_language == "en")


def test_a_fit_to_labels_never_did_harm_and_helped_greatly_on_minds_english_sample(runs):
    for run in runs:
        gain = run.estimate("tef labels", "tef")
        assert gain.value > 0
        if run.mind_language == "en":
            assert gain.low > 0 and gain.value > 10


def test_robustness_says_that_our_prompt_is_not_why_tef_loses(runs):
    theirs, ours = (run for run in runs if (run.model, run.dataset) == (runs[0].model, "mind_en_sample"))
    assert (theirs.style, ours.style) == ("authors", "original")
    assert all(ours.score(rule) >= theirs.score(rule) for rule in ("tef", *tef_runs.BASELINES))
    assert abs(ours.estimate("tef", "direct").value - theirs.estimate("tef", "direct").value) < 2


def test_ablations_says_that_taking_either_half_away_costs_a_few_points_at_most(runs, found):
    for half in ("tef_no_entropy", "tef_no_log_odds"):
        assert max(abs(run.estimate(half, "tef").value) for run in runs) < 5
    assert {row.result for row in found["T3"].rows if row.lead} == {claims.SUPPORTS, claims.UNCLEAR}


def test_calibration_says_that_tef_is_too_sure_on_speeches_and_mind_and_that_a_fit_helps(runs, found):
    for run, fitted in zip(runs, leads(found["A3"]), strict=True):
        if run.dataset != "imdb_test":
            assert run.estimate("tef", measure="gap").low > 0 and fitted.low > 0


def test_the_chapter_on_branches_says_where_they_lead_and_where_they_guess(run_cells):
    chapter = run_cells("apply/both", {}, until="curve")
    mean_of, scores = chapter["mean_of"], chapter["scores"]
    for size in chapter["SIZES"]:
        assert mean_of("branches", size).low > max(mean_of(way, size).high for way in ("mpnet", "MiniLM"))
    for task, chance in {"gwsd": 100 / 3, "semeval": 100 / 3, "vast": 50}.items():
        assert scores[task, "branches", 0].low < chance < scores[task, "branches", 100].low
    for size in (10, 30):
        assert scores["schools", "MiniLM", size].value > scores["schools", "branches", size].value


def test_the_chapter_on_branches_says_that_they_lead_tef_and_clearly_so_only_on_speeches(run_cells):
    leads = run_cells("apply/both", {}, until="rules")["over_rules"]
    assert all(lead.value > 0 for own in leads.values() for lead in own.values())
    for rule in ("TEF", "TEF (lean removed)"):
        assert leads[rule]["imdb"].low < 0 < leads[rule]["speeches"].low
    assert leads["Direct"]["speeches"].low < 0


def test_the_front_page_says_that_no_trained_scorer_clearly_leads_on_new_questions():
    sides = ruspan_runs.read_runs()["SmolLM2-1.7B on Beetle and SciEntsBank, H100 trial"]
    for split in ("beetle UQ", "scientsbank UQ", "scientsbank UD"):
        *_, second, best = sorted(sides.values(), key=lambda run: run.estimate(split).value)
        assert measures.estimate("macro_f1", best.outcomes(split), second.outcomes(split)).low < 0
        ours, classifier = sides["ruspan_no_align"], sides["sequence_classification_no_rubric"]
        assert measures.estimate("macro_f1", ours.outcomes(split), classifier.outcomes(split)).low < 0


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
def test_benchmarks_says_that_the_larger_ruspan_leads_the_default_and_clearly_so_on_one_test(run_cells):
    panels = run_cells("ruspan/benchmarks", {}, until="default")["over_default"]
    larger = [row for name, panel in panels.items() if "1.7B" in name for row in panel.items()]
    assert len(dict(larger)) == 4 and all(lead.value > 0 for _, lead in larger)
    assert {test for test, lead in larger if lead.low > 0} == {"Beetle UA"}
    small = [lead for name, panel in panels.items() if "135M" in name for lead in panel.values()]
    assert small and all(lead.value < 0 < lead.high for lead in small)


def test_benchmarks_says_that_the_default_misses_by_two_levels_more_often_and_hands_most_of_those_back():
    run = ruspan_runs.read_runs()["SmolLM2-1.7B on Beetle and SciEntsBank, H100 trial"]["ruspan_no_align"]

    def far(outcomes):
        return outcomes[abs(outcomes.gold.astype(int) - outcomes.predicted.astype(int)) > 1]

    assert ruspan_runs.default_beside(run, "scientsbank UD") is None
    for split in ("beetle UA", "beetle UQ", "scientsbank UA", "scientsbank UQ"):
        sides = run.outcomes(split), ruspan_runs.default_beside(run, split)
        assert len(far(sides[0])) < len(far(sides[1]))
        assert far(sides[1]).auto_stands.mean() < 0.5
        assert measures.estimate("qwk", *sides).value >= measures.estimate("macro_f1", *sides).value


def test_ruspans_sentences_say_which_leads_are_within_the_noise(found):
    [beaten] = [row for row in found["R1"].rows if abs(row.lead.value) > published.noise()]
    assert "135M" in beaten.parameters["model"] and beaten.test.startswith("UQ") and beaten.lead.high < 0
    assert max(abs(lead.value) for lead in leads(found["R2"])) < published.noise()
    assert min(abs(lead.value) for lead in leads(found["R3"])) > published.noise()


def test_levels_says_that_ruspan_never_led_on_the_middle_and_was_never_clearly_behind(found):
    against_a_rival = [row for row in found["R5"].rows if "against" in row.sides]
    assert against_a_rival and all(row.lead.value < 0 < row.lead.high for row in against_a_rival)


def test_robustness_says_that_tef_is_best_only_under_one_minimal_prompt_where_it_trails_guessing(found):
    [best] = [row.parameters for row in found["T5"].rows if row.result == claims.SUPPORTS]
    by_style = {
        run.style: run
        for run in tef_runs.read_runs(styles=None)
        if (run.parameters["model"], run.dataset) == (best["model"], "mind_en_sample")
    }
    usual, minimal = by_style["authors"], by_style["authors_minimal"]
    assert best["style"] == "authors_minimal"
    assert usual.score("tef") < minimal.score("tef") < minimal.score("commonest")
    assert minimal.score("direct") < min(usual.score("direct"), minimal.score("tef"))
    assert all(by_style[style].estimate("tef", "direct").high < 0 for style in ("authors", "authors_verbose"))


def test_rubrics_says_that_less_text_led_and_that_one_lead_narrowly_passes_the_noise(found):
    least, _, second, most = sorted(lead.value for lead in leads(found["R6"]) + leads(found["R7"]))
    assert 0 < least < second < published.noise() < most < published.noise() + 1.5
    sides = ruspan_runs.read_runs()["SmolLM2-135M on Beetle"]
    seeds = {name: run.outcomes("UA").seed.nunique() for name, run in sides.items()}
    assert (seeds["ruspan_no_align"], seeds["sequence_classification"]) == (2, 1)
    assert seeds["ruspan_no_align names_only"] == seeds["sequence_classification_no_rubric"] == 3


def test_transfer_says_that_an_untrained_model_does_no_better_than_guessing():
    sides = ruspan_runs.read_runs()["SmolLM2-1.7B on Beetle and SciEntsBank, H100 trial"]
    untrained = sides["zero_shot_generation"]
    splits = list(filter(untrained.is_transfer, untrained.splits))
    assert len(splits) == 3
    for split in splits:
        assert untrained.estimate(split).value < measures.guessing("macro_f1", untrained.outcomes(split))


def test_tasks_says_that_the_fixed_heads_seeds_differ_more_than_the_methods(found):
    head = ruspan_runs.read_runs()["SmolLM2-135M on SemEval-2016"]["sequence_classification_no_rubric"]
    scores = [measures.estimate("macro_f1", own).value for _, own in head.outcomes("UQ").groupby("seed")]
    seen, unseen = leads(found["R9"])
    assert 2 < -seen.value < 5 < -unseen.value < max(scores) - min(scores)


def test_benchmarks_says_that_a_classifier_with_the_rubrics_is_level_with_ruspan():
    sides = ruspan_runs.read_runs()["SmolLM2-135M on Beetle"]
    ours, classifier = (sides[name].estimate("UQ") for name in ("ruspan_no_align", "sequence_classification"))
    assert abs(ours.value - classifier.value) < 1


def test_rubrics_says_that_the_large_losses_on_beetles_unseen_questions_are_on_german_rubrics(run_cells):
    panels = run_cells("ruspan/rubrics", {}, until="german")["panels"]
    by_language = {"German": {}, "English": {}}
    for heading, estimates in panels.items():
        size = "1.7B" if "1.7B" in heading else "135M"
        own = by_language["German" if "German" in heading else "English"]
        own |= {(size, name): lead.value for name, lead in estimates.items()}
    german, english = by_language.values()
    for (size, _), lead in english.items():
        assert abs(lead) < 3 if size == "1.7B" else -5 < lead < -2
    assert german["135M", "RIM, reindexed"] >= english["135M", "RIM, reindexed"]
    assert min(german.values()) < -2 * published.noise()
    assert german["1.7B", "RUSPAN"] >= 0
    names, whole = ("135M", "RUSPAN (names only)"), ("135M", "RUSPAN")
    assert 0 < 4 * (english[names] - english[whole]) < german[names] - german[whole]


def test_benchmarks_says_that_the_chapter_on_a_cpu_repeats_the_trial_on_a_card():
    settings = ruspan_runs.read_runs()
    on_a_cpu = settings["SmolLM2-135M on Beetle"]["ruspan_no_align"]
    on_a_card = settings["SmolLM2-135M on Beetle, H100 trial"]["ruspan_no_align"]
    for split in on_a_card.splits:
        same_seed = measures.estimate("macro_f1", on_a_cpu.outcomes(split).query("seed == 0"))
        assert same_seed.value == pytest.approx(on_a_card.estimate(split).value, abs=1)


def test_rim_says_what_each_altered_rubric_costs():
    run = ruspan_runs.read_runs()["SmolLM2-135M on Beetle"]["rim_reindexed"]
    for split in run.splits:
        usual = run.outcomes(split)
        shuffled, borrowed, vague = (run.outcomes(split, way) for way in ("shuffled", "borrowed", "vague"))

        moved = usual.p[shuffled.predicted != usual.predicted]
        for *_, second, best in (sorted(p.values()) for p in moved):
            assert best - second < 0.1

        cost = measures.estimate("macro_f1", borrowed, minus=usual)
        assert round(cost.value) == -3 and cost.high > 0
        assert 1 / 7 < (borrowed.predicted != usual.predicted).mean() < 1 / 6

        assert measures.estimate("macro_f1", vague, minus=usual).value < -20
        assert (vague.predicted == "2").mean() > 0.5
