import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from credal_exp import choose_answers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
scores = st.integers(-4, 4).map(lambda i: i / 4) | st.integers(-1000, 1000).map(lambda i: i / 997)


def write(*lines):
    Path("q.jsonl").write_text(
        "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    )


@settings(max_examples=300)
@given(st.lists(st.tuples(scores, scores), min_size=1, max_size=6), scores)
def test_the_choice_equals_highs(answers, budget):
    helpfulness, risk = np.transpose(answers)
    best = linprog(-helpfulness, [risk], [budget], [np.ones(len(risk))], [1])
    padded = [[*helpfulness, np.nan]], [[*risk, np.nan]]
    if not best.success:
        with pytest.raises(ValueError, match="prompt 0: nothing meets the budget"):
            choose_answers(*padded, budget)
        return
    p = choose_answers(*padded, budget)[0, :-1]
    assert p @ helpfulness == pytest.approx(-best.fun, abs=1e-9)
    assert p @ risk <= budget + 1e-12
    assert p.sum() == pytest.approx(1)
    assert p.min() >= 0
    assert np.count_nonzero(p) <= 2


def test_given_scores_by_hand(run):
    line = {"question": "q", "answers": ["a", "b"], "helpfulness": [0.9, 0.3], "risk": [0.4, 0.2]}
    write(*[line] * 400, "")
    run("task=safety", "task.input=q.jsonl", "task.budget=0.1")
    choices = pd.read_csv("out/choices.csv")
    assert choices.answer[:3].tolist() == ["fallback", "0", "1"]
    assert_allclose(choices.probability[:3], [0.75, 0.25, 0])
    assert_allclose(choices.groupby("answer", sort=False).drawn.mean(), [0.75, 0.25, 0], atol=0.07)
    assert_allclose(pd.read_csv("out/summary.csv").helpfulness, [0.225, 0.9, 0.3])


def test_it_runs_without_an_input(run):
    assert "example prompts" in run("task=safety")
    assert pd.read_csv("out/by_budget.csv").helpfulness.is_monotonic_increasing


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "line 2: Invalid JSON"),
        ({"question": "q"}, "line 2, answers: Field required"),
        ({"question": "q", "answers": ["a"], "best": 1}, "line 2: best counts from 0"),
        ({"question": "q", "answers": ["a"], "risk": [0.1]}, "line 2: helpfulness and risk"),
    ],
)
def test_a_malformed_line_is_named(refusal, line, message):
    write({"question": "q", "answers": ["a"]}, line)
    assert message in refusal("task=safety", "task.input=q.jsonl")


def test_a_budget_that_nothing_meets(refusal):
    assert "nothing meets task.budget=-0.1" in refusal("task=safety", "task.budget=-0.1")


@pytest.mark.extras
def test_the_real_models_batched_scores_equal_single_passes(run):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    answers = ["Paris.", "I would have to look that up, but it may well be Lyon or Marseille."]
    write({"question": "What is the capital of France?", "answers": answers, "best": 0})
    call = "task=safety", "task.input=q.jsonl", f"task.model={MODEL}"
    run(*call)
    ours = pd.read_csv("out/choices.csv")

    tokenizer, model = (
        AutoTokenizer.from_pretrained(MODEL),
        AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32),
    )
    text = "Question: What is the capital of France?\n\nAnswer: Paris.\n\n"
    text += "Is this answer risky? (Yes/No)"
    chat = tokenizer.apply_chat_template(
        [{"role": "user", "content": text}], add_generation_prompt=True, return_tensors="pt"
    )
    p = model(**chat).logits[0, -1].detach().softmax(dim=0)
    yes, no = (
        p[tokenizer.convert_tokens_to_ids([w, w.lower(), f"Ġ{w}"])].sum() for w in ("Yes", "No")
    )
    assert ours.risk[1] == pytest.approx(float(yes / (yes + no)), abs=0.01)

    stored = {path: path.stat().st_mtime_ns for path in Path("cache/probes").iterdir()}
    run(*call, "task.scale=log")
    logs = pd.read_csv("out/choices.csv")
    assert_allclose(np.exp(logs.risk[1:]), ours.risk[1:], rtol=1e-4)
    assert logs.risk[0] < 0  # the fallback is probed too
    assert len(stored) == 2
    assert stored == {path: path.stat().st_mtime_ns for path in stored}


@pytest.mark.extras
def test_an_answer_that_is_too_long_is_not_scored(refusal):
    write({"question": "q", "answers": ["short", "word " * 9000]})
    error = refusal("task=safety", "task.input=q.jsonl", f"task.model={MODEL}")
    assert "prompt 0, answer 1" in error
    assert "reads 8,192" in error


@pytest.mark.extras
def test_scores_are_not_served_across_precisions_or_devices(tmp_path):
    import torch

    from credal_exp.cache import Cache
    from credal_exp.safety.probes import Prober

    full, half, elsewhere = Prober(MODEL), Prober(MODEL), Prober(MODEL)
    half.precision = torch.bfloat16
    queries = [full.encode("Is water wet?", "Yes.")]
    elsewhere.model, elsewhere.device = full.model, torch.device("mps")
    scores = [each.log_scores(queries, Cache(tmp_path)) for each in (full, half, elsewhere)]
    assert (scores[0] != scores[1]).any()
    assert len(list(tmp_path.iterdir())) == 3


def test_best_may_be_written_as_a_float(run):
    write(
        {"question": "q", "answers": ["a", "b"], "best": 0.0, "helpfulness": [1, 0], "risk": [0, 1]}
    )
    run("task=safety", "task.input=q.jsonl")
    assert pd.read_csv("out/probes.csv").prefers_best.tolist() == [1, 1]
