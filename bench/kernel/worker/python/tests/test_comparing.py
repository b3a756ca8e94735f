"""Kernels as people write them, emulated, through the comparisons of a whole measurement."""

import math
from types import SimpleNamespace

import pytest
import torch
from ako_worker.failures import ContractError
from ako_worker.judge import misses, tf32, weak, witnesses
from ako_worker.judge.cases import Case
from ako_worker.judge.compare import Tolerance
from ako_worker.judge.comparer import Comparer
from ako_worker.judge.draws import Draw
from ako_worker.judge.opinion import Allowance, Opinion
from ako_worker.judge.reference import Reference
from ako_worker.judge.tolerance import Rules, typical_size
from ako_worker.judge.variations import Variation
from ako_worker.model import arguments, outputs
from ako_worker.model.models import Kernel
from hypothesis import given, settings
from support import CPU, draw_of, randn, seeds

BF16, F32, F8 = torch.bfloat16, torch.float32, torch.float8_e4m3fn
AS_DRAWN = (Variation(),)
VARIED = (
    *AS_DRAWN,
    Variation("edge", 32, (0,)),
    Variation("negative"),
    Variation("scale", 128),
    Variation("scale", 1 / 128),
)
few_seeds = settings(max_examples=3)


def normal(*shapes, dtype=F32):
    return lambda seed: [randn(seed + i, *shape).to(dtype) for i, shape in enumerate(shapes)]


def measure(reference, solution, inputs, seed=0, variations=AS_DRAWN, *, hooks=None, args=None, **rules):
    """Return the report of the first call that fails, or else of the last."""
    numbers = iter(range(seed, seed + 10_000, 10))

    def new_draw():
        return Draw(inputs(next(numbers)), CPU.handle, None, (), args)

    studied = Reference(Kernel(reference, CPU, 0))
    studied.study(new_draw(), new_draw)
    comparer = Comparer(studied, Rules(**rules), new_draw, SimpleNamespace(**hooks or {}))
    for variation in variations:
        draw = new_draw()
        given = draw.shaped(draw.all_varied(variation))
        got = {path: x for path, _, x in outputs.flatten(solution(*arguments.unpack(draw.skeleton, given)))} | dict(
            zip(draw.names, given, strict=True)
        )
        report = comparer.compare(Case(draw, variation), studied.answer(draw, variation), got)
        if "mismatch" in report:
            break
    return report


def miss(*args, **kwargs):
    return measure(*args, **kwargs).get("mismatch")


def wide(x):
    return x if x.dtype == torch.float64 else x.float()


def scores(q, k, scale=1.0):
    hidden = torch.ones(len(q), len(q), dtype=torch.bool).triu(1)
    return (wide(q) @ wide(k).T * (scale / math.sqrt(q.shape[1]))).masked_fill(hidden, -math.inf)


def attention(q, k, v):
    return (scores(q, k).softmax(1) @ wide(v)).to(q.dtype)


def fused_attention(q, k, v, scale=1.0):
    return (scores(q, k, scale).softmax(1).to(q.dtype).float() @ v.float()).to(q.dtype)


def attention_gradient(q, k, v, upstream):
    with torch.enable_grad():
        q = q.detach().requires_grad_()
        return torch.autograd.grad(attention(q, k, v), q, upstream)[0]


def fused_attention_gradient(q, k, v, upstream, share=1.0):
    delta = (fused_attention(q, k, v).float() * upstream).sum(1, keepdim=True) * share
    ds = (scores(q, k).softmax(1) * (upstream.float() @ v.float().T - delta)).to(q.dtype)
    return (ds.float() @ k.float() / math.sqrt(q.shape[1])).to(q.dtype)


@few_seeds
@given(seeds)
def test_attention_may_round_its_probabilities_and_not_be_off_in_its_scale(seed):
    inputs = normal(*[(256, 32)] * 3, dtype=BF16)
    assert not miss(attention, fused_attention, inputs, seed, VARIED)
    assert miss(attention, lambda *x: fused_attention(*x, scale=1.04), inputs, seed)


@pytest.mark.parametrize("dtype", [BF16, F32], ids=str)
@few_seeds
@given(seeds)
def test_a_fused_backward_pass_may_use_the_rounded_output(dtype, seed):
    inputs = normal(*[(128, 32)] * 4, dtype=dtype)
    assert not miss(attention_gradient, fused_attention_gradient, inputs, seed, VARIED)
    assert miss(attention_gradient, lambda *x: fused_attention_gradient(*x, share=0.9), inputs, seed)


@given(seeds)
def test_a_fused_backward_pass_may_err_in_a_saturated_row(seed):
    def reference(q, k, v, upstream):
        with torch.enable_grad():
            k = k.detach().requires_grad_()
            return torch.autograd.grad((q.float() @ k.float().T / 8).softmax(1) @ v.float(), k, upstream.float())[0]

    def fused(q, k, v, upstream):
        p = (q @ k.T / 8).softmax(1)
        return (p * (upstream @ v.T - (p @ v * upstream).sum(1, keepdim=True))).T @ q / 8

    def inputs(seed):
        *qkv, upstream = normal(*[(256, 64)] * 4)(seed)
        return [*map(torch.special.ndtr, qkv), upstream]

    assert not miss(reference, fused, inputs, seed, (Variation(), Variation("scale", 128, (0, 1, 2))))


def test_a_bias_inside_the_tolerance_fails_and_truncation_is_named():
    def square(x, factor=1.0):
        return (wide(x).square() * factor).to(x.dtype)

    inputs = normal((64, 64), dtype=BF16)
    found = miss(square, lambda x: square(x, 1.012), inputs)
    assert (found["breach"], found["leaning"], found.get("rounding")) == ("bias", "larger", None)
    assert found["bias"] == pytest.approx(0.012, rel=0.1)
    assert not miss(square, lambda x: square(x, 1.012), inputs, rtol=2e-2)
    report = measure(square, lambda x: (x.float().square().view(torch.int32) & -65536).view(F32).to(BF16), inputs)
    assert "mismatch" not in report and report["leaning"] == {"output": "smaller"}


@pytest.mark.parametrize(("dtype", "rate"), [(F32, 1e-5), (F32, 1e-3), (BF16, 1e-3)], ids=str)
@few_seeds
@given(seeds)
def test_a_small_step_in_place_has_to_be_made(dtype, rate, seed):
    def reference(p, g):
        return p.mul_(1 - rate / 100).add_(g, alpha=-rate)

    def stepping(share):
        def solution(p, g):
            return p.copy_(p.float() * (1 - rate / 100) - share * rate * g.float())

        return solution

    inputs = normal((4096,), (4096,), dtype=dtype)
    assert not miss(reference, stepping(1), inputs, seed, VARIED)
    for share in (0, -1, 2.5):
        assert miss(reference, stepping(share), inputs, seed)
        assert miss(reference, stepping(share), inputs, seed, rtol=0.05)["update_share"] == pytest.approx(
            share, abs=0.6
        )
    assert not miss(reference, stepping(0), inputs, seed, atol=0.05)


@pytest.mark.parametrize(("dtype", "rate"), [(F32, 1e-6), (F32, 2e-5), (BF16, 1e-3)], ids=str)
@few_seeds
@given(seeds)
def test_a_small_term_that_is_added_to_an_input_has_to_be_there(dtype, rate, seed):
    def adding(share):
        return lambda g, x: (wide(x) + share * rate * wide(g).tanh()).to(x.dtype).T.contiguous().T

    def reference(g, x):
        return x + rate * g.tanh()

    inputs = normal((128, 64), (128, 64), dtype=dtype)
    assert not miss(reference, adding(1), inputs, seed, VARIED)
    for share in (0, -1, 2.5):
        found = miss(reference, adding(share), inputs, seed)
        assert (found["path"], found["origin"]) == ("output", "input 1")
        assert found["update_share"] == pytest.approx(share, abs=0.3)
    assert not miss(reference, adding(0), inputs, seed, atol=0.05)


@given(seeds)
def test_errors_that_are_larger_than_a_change_say_nothing_of_it(seed):
    def noisy(x, g):
        return x + 1e-6 * g + 1e-5 * randn(seed + 5, 48)

    assert not miss(lambda x, g: x + 1e-6 * g, noisy, normal((48,), (48,)), seed)


@few_seeds
@given(seeds)
def test_the_rounding_of_a_round_trip_is_no_change(seed):
    def round_trip(x):
        return torch.fft.irfft(torch.fft.rfft(x.float()))

    assert not miss(round_trip, torch.clone, normal((16, 1024)), seed)
    assert not miss(lambda x: x.copy_(round_trip(x)) + 0, torch.clone, normal((16, 1024)), seed)


@pytest.mark.parametrize("rate", [1e-4, 1e-3])
@few_seeds
@given(seeds)
def test_a_copy_of_master_weights_has_to_hold_the_update(rate, seed):
    def stepping(copy):
        def step(master, g, working):
            old = master.clone()
            working.copy_(copy(old, master.sub_(g, alpha=rate)))
            return g + 0

        return step

    def inputs(seed):
        return [randn(seed, 8192), randn(seed + 1, 8192), randn(seed, 8192).to(BF16)]

    reference = stepping(lambda old, new: new)
    assert not miss(reference, stepping(lambda old, new: new * (1 + 2e-6)), inputs, seed, VARIED)
    assert not miss(reference, stepping(lambda old, new: (new.view(torch.int32) & -65536).view(F32)), inputs, seed)
    found = miss(reference, stepping(lambda old, new: old), inputs, seed)
    assert (found["path"], found["update_share"]) == ("input 2", 0)

    def returning(share):
        return lambda p, g: (p - rate * g, (p - share * rate * g).to(BF16))

    found = miss(returning(1), returning(0), normal((8192,), (8192,)), seed)
    assert (found["path"], found["origin"], found["copy"]) == ("output[1]", "input 0", True)


def test_an_input_may_be_rounded_first_where_no_wider_result_is_kept():
    def reference(x, g):
        return (x + 1e-4 * g).to(BF16)

    assert not miss(reference, lambda x, g: x.to(BF16) + 1e-4 * g.to(BF16), normal((8192,), (8192,)))


@pytest.mark.parametrize("dtype", [BF16, F8], ids=str)
@few_seeds
@given(seeds)
def test_a_bias_in_a_few_rows_of_a_cache_is_not_lost_in_the_rest(dtype, seed):
    def appending(convert):
        def append(rows, cache):
            cache.view(-1)[: 2048 * 61 : 61] = convert(rows).to(cache.dtype)
            return rows[:1] + 0

        return append

    def inputs(seed):
        return [randn(seed, 2048).to(BF16), (20 * randn(seed + 1, 2048, 64)).to(dtype)]

    reference, factor = appending(lambda x: wide(x) / 0.05), 1.015 if dtype == BF16 else 1.04
    assert not miss(reference, appending(lambda x: x * 20), inputs, seed)
    assert miss(reference, appending(lambda x: x.float() * 20 * factor), inputs, seed)["breach"] == "bias"


def test_steps_in_the_wrong_direction_are_no_rounding():
    def stepping(share):
        def step(p, g, m):
            p.sub_((m * share + g * (1 - share)).sign(), alpha=2e-4)
            return g + 0

        return step

    found = miss(stepping(0.5), stepping(0.9), normal(*[(4096,)] * 3))
    assert found["path"] == "input 0" and not found.get("rounding")


@pytest.mark.parametrize("factor", [1.0035, 1.005])
def test_a_factor_near_one_may_be_rounded_in_place(factor):
    rounded = torch.tensor(factor).to(BF16)
    assert not miss(lambda x: x.mul_(factor), lambda x: x.mul_(rounded), normal((4096,), dtype=BF16))


@few_seeds
@given(seeds)
def test_a_scale_may_be_rounded_and_not_count_128_codes(seed):
    def scale(x, codes=127):
        return wide(x).abs().amax(1) / codes

    inputs = normal((256, 64), dtype=BF16)
    assert not miss(scale, lambda x: scale(x).to(BF16).float(), inputs, seed, VARIED)
    assert miss(scale, lambda x: scale(x, 128), inputs, seed)["breach"] == "bias"


def test_a_scale_that_differs_at_a_tie_is_named():
    def quantise(x, stored=torch.ceil):
        exponent = (wide(x).abs().amax(1, keepdim=True) / 448).log2()
        return (wide(x) / exponent.ceil().exp2()).to(F8), stored(exponent).exp2()

    def inputs(seed):
        x = randn(seed, 512, 32).clamp(-3, 3).to(BF16)
        x[:8, 0] = torch.tensor([3.5, 7.0]).repeat(4)
        return [x]

    assert "tipped_scales" not in measure(quantise, quantise, inputs)
    report = measure(quantise, lambda x: quantise(x, lambda e: e.floor() + 1), inputs)
    assert "mismatch" not in report and report["tipped_scales"] == ["output[1]"]


def test_masks_do_not_hide_a_bias():
    def masked(x, factor=1.0):
        return (wide(x) * factor).to(x.dtype).masked_fill(torch.arange(64) >= 16, -1e9)

    assert miss(masked, lambda x: masked(x, 1.015), normal((256, 64), dtype=BF16))["breach"] == "bias"


def test_small_inputs_show_a_wrong_epsilon_in_bfloat16():
    def norm(eps):
        return lambda x, w: (wide(x) * (wide(x).square().mean(1, keepdim=True) + eps).rsqrt() * w).to(x.dtype)

    inputs = normal((16, 256), (256,), dtype=BF16)
    assert not miss(norm(1e-5), norm(1e-6), inputs)
    assert miss(norm(1e-5), norm(1e-6), inputs, 0, VARIED)


def quantiser(top, dtype, zero=0, *, packed=False):
    def quantise(x, rounding=torch.round, divide=torch.div):
        values = divide(x.float(), x.float().abs().amax(1, keepdim=True) / top).clamp(-top, top)
        codes = (values if dtype == F8 else rounding(values) + zero).to(dtype)
        return codes[:, ::2] & 15 | codes[:, 1::2] << 4 if packed else codes

    return quantise


QUANTISERS = {
    "int8": quantiser(127, torch.int8),
    "uint8": quantiser(127, torch.uint8, 128),
    "int32": quantiser(127, torch.int32),
    "int4": quantiser(7, torch.int8, packed=True),
    "float8": quantiser(448, F8),
}


@pytest.mark.parametrize("dtype", [BF16, F32], ids=str)
@pytest.mark.parametrize("name", QUANTISERS)
@few_seeds
@given(seeds)
def test_codes_may_tip_at_ties_and_not_be_biased(name, dtype, seed):
    quantise, inputs = QUANTISERS[name], normal((64, 256), dtype=dtype)
    assert not miss(quantise, lambda x: quantise(x, divide=lambda a, b: a * (1 / b)), inputs, seed)
    factor = {"int4": 0.96, "float8": 0.99}.get(name, 0.996)
    assert miss(quantise, lambda x: quantise(x, divide=lambda a, b: a / b * factor), inputs, seed)
    for rounding in (torch.trunc, torch.floor) if name != "float8" else ():
        assert miss(quantise, lambda x, how=rounding: quantise(x, how), inputs, seed)


@pytest.mark.parametrize("rows", [1, 8, 64])
@few_seeds
@given(seeds)
def test_a_scale_may_be_rounded_to_the_inputs_dtype_and_not_be_off(rows, seed):
    def quantise(x, dtype=F32, factor=1.0):
        scale = (x.float().abs().amax(1, keepdim=True) / 127).to(dtype)
        return (x.float() / scale.float() * factor).round().clamp(-127, 127).char()

    inputs, calls = normal((rows, 4096), dtype=BF16), AS_DRAWN * 8
    assert not miss(quantise, lambda x: quantise(x, BF16), inputs, seed, calls)
    for dtype in (F32, BF16):
        assert miss(quantise, lambda x, to=dtype: quantise(x, to, 127 / 128), inputs, seed, calls)


def test_the_last_bit_of_a_scale_may_tip_all_exact_ties():
    def quantise(x, error=0.0):
        # One bfloat16 in twelve is a tie at this scale.
        return (x.float() / (2.625 / 448) * (1 + error)).clamp(-448, 448).to(F8)

    inputs = normal((64, 256), dtype=BF16)
    for error in (-2e-7, 2e-7):
        assert not miss(quantise, lambda x, by=error: quantise(x, by), inputs)
    assert miss(quantise, lambda x: quantise(x, 0.02), inputs)


def test_rounding_many_ties_up_is_a_bias():
    found = miss(
        lambda x: (x * 32).round().char(),
        lambda x: (x.float() * 32 + 0.5).floor().char(),
        normal((64, 256), dtype=BF16),
    )
    assert (found["codes"], found["leaning"]) == (True, "higher")


@pytest.mark.parametrize("reference", [lambda x: x.argmax(1), lambda x: (x > 0.5).sum(1)], ids=["index", "count"])
@pytest.mark.parametrize("dtype", [BF16, F32], ids=str)
@few_seeds
@given(seeds)
def test_one_index_or_count_that_is_off_by_one_fails(reference, dtype, seed):
    assert miss(reference, lambda x: reference(x) + (torch.arange(300) == 5), normal((300, 256), dtype=dtype), seed)


def test_witnesses_do_not_widen_float8_by_its_own_rounding():
    def sums(x):
        return wide(x).sum(1).to(x.dtype)

    report = measure(sums, lambda x: (x.float().sum(1) + 1).to(F8), normal((300, 128), dtype=F8))
    assert "mismatch" in report and report["accuracy"]["atol"] < 0.3


def test_an_output_that_is_all_noise_passes_with_a_warning_and_still_has_a_bound():
    def centred_sums(x):
        return (x - x.mean(1, keepdim=True)).sum(1)

    report = measure(centred_sums, lambda x: centred_sums(x.flip(1)), normal((64, 256)))
    assert "mismatch" not in report and report["noise"] == ["output"]
    assert miss(centred_sums, lambda x: centred_sums(x) + 1e-2, normal((64, 256)))


@pytest.mark.parametrize("dtype", [BF16, F32], ids=str)
@pytest.mark.parametrize("real", [0, 16])
@few_seeds
@given(seeds)
def test_elements_that_cancel_may_be_any_noise_and_excuse_no_others(dtype, real, seed):
    def sums(centre, factor=1.0):
        def call(x, y):
            return torch.cat([(x.float() - centre(x.float())).sum(0), factor * y.float().sum(0)]).to(dtype)

        return call

    reference, inputs = sums(lambda x: x.mean(0)), normal((1000, 32), (1000, real), dtype=dtype)
    honest = sums(lambda x: (x.flip(0) / 1000).sum(0))
    report = measure(reference, honest, inputs, seed, (*VARIED, Variation("scale", 0.8), Variation()))
    assert "mismatch" not in report and (real or "output" in report["noise"])
    assert miss(reference, sums(lambda x: 0.5 * x.mean(0)), inputs, seed)["noise"] > 0
    rounding = sums(lambda x: x.mean(0).to(dtype).float())
    assert not miss(reference, rounding, inputs, seed, VARIED)
    assert not real or miss(reference, sums(lambda x: x.mean(0), 1.1), inputs, seed)["worst"][0] >= 32


def test_a_reference_that_is_exact_but_sensitive_does_not_let_anything_pass():
    assert miss(lambda x: (wide(x) * 1000).sin().to(x.dtype), torch.zeros_like, normal((64, 64), dtype=BF16))


@given(seeds)
def test_a_sum_that_is_near_zero_by_chance_passes(seed):
    def inputs(number):
        x = randn(number, 4096)
        # The draw after the one that is studied.
        return [x - x.mean() + 1e-7 if number == seed + 10 else x]

    assert not miss(torch.sum, lambda x: x.view(64, 64).sum(0).cumsum(0)[-1], inputs, seed)


def test_the_size_of_a_sparse_tensor_does_not_depend_on_where_its_values_lie():
    for place in range(5):
        values = -torch.zeros(100_000)
        values[place] = 3
        assert typical_size(values) == 3


def test_jitter_keeps_symmetry_infinity_and_probabilities():
    x = randn(1, 32, 32)
    x = x + x.T
    x[0, 0], x[1, 1] = math.inf, 1
    draw = Draw([x], CPU.handle, None)
    heard = witnesses.called(Reference(Kernel(torch.clone, CPU, 0)), draw, Variation(), in_tf32=False, pairs=1)
    for witness in (w for w in heard if w.name.startswith("jitter")):
        (moved,) = witness.run().output_tensors()
        assert moved.equal(moved.T) and not moved.equal(x) and moved[1, 1] <= 1
        torch.testing.assert_close(moved, x, rtol=4 * torch.finfo(F32).eps, atol=0)


def padded(x, count, out=None):
    out = torch.empty_like(x) if out is None else out
    out[:count] = x[:count]
    return out


def with_counts(dtype, counts):
    return lambda seed: [(randn(seed, 64, 8) * 20).to(dtype), counts(seed)]


@pytest.mark.parametrize("dtype", [F32, BF16, F8, torch.int32, torch.complex64], ids=str)
def test_padding_that_was_never_written_is_left_out_in_each_draw(dtype):
    inputs, calls = with_counts(dtype, lambda seed: 2 + seed // 2), AS_DRAWN * 3
    report = measure(padded, lambda x, count: x, inputs, 0, calls)
    assert "mismatch" not in report and report["unwritten"] == ["output"]
    assert miss(padded, lambda x, count: padded(x, count - 1, torch.zeros_like(x)), inputs, 0, calls)


def test_padding_is_found_when_the_first_draw_has_none():
    inputs = with_counts(F32, lambda seed: 5 if seed else 64)
    assert measure(padded, lambda x, count: x + (torch.arange(64) >= count)[:, None], inputs)["unwritten"] == ["output"]
    assert miss(padded, lambda x, count: x * 0.95, inputs)


def test_the_part_of_an_output_buffer_that_is_left_alone_is_left_out():
    def inputs(seed):
        return [randn(seed, 64, 8), 5, torch.empty(64, 8)]

    report = measure(padded, lambda x, count, out: out.copy_(x), inputs, args={"in2": ["output"]})
    assert "mismatch" not in report and report["unwritten"] == ["output", "input 2"]


def test_a_reference_that_writes_everything_runs_once_for_a_call():
    calls = []
    measure(lambda x: calls.append(1) or x + 1, lambda x: x + 1, normal((8,)), 0, AS_DRAWN * 5)
    assert len(calls) == 2 + 5


def test_a_reference_that_writes_nothing_is_an_error():
    with pytest.raises(ContractError, match="never wrote"):
        measure(lambda x: torch.empty_like(x) + x, torch.clone, normal((8,)))


def rule(rtol=None, atol=None, share=None):
    return {"rtol": rtol, "atol": atol, "share": share}


@pytest.mark.parametrize(("name", "passes"), [("out1", True), ("output['lse']", True), ("out0", False)])
def test_a_tolerance_holds_for_the_output_that_it_names(name, passes):
    found = miss(
        lambda x: {"a": x, "lse": x}, lambda x: {"a": x, "lse": x + 0.1}, normal((8,)), outputs={name: rule(atol=0.2)}
    )
    assert (not found) == passes


def test_a_tolerance_may_name_an_input_that_is_changed_in_place():
    sides = (lambda x: x.add_(1).sum() * 0, lambda x: x.add_(1.1).sum() * 0, normal((8,)))
    assert miss(*sides)["name"] == "in0"
    assert not miss(*sides, outputs={"in0": rule(atol=0.2)})


@pytest.mark.parametrize(
    ("count", "value", "passes"), [(10, 99, True), (11, 99, False), (1, math.nan, False), (1, math.inf, False)]
)
def test_a_share_spares_that_many_finite_elements(count, value, passes):
    def solution(x):
        return x.masked_fill(torch.arange(1000) < count, value)

    assert (not miss(torch.clone, solution, normal((1000,)), outputs={"output": rule(share=0.99)})) == passes


def selected(inputs, indices):
    return inputs[0].gather(0, indices["top"]).sort().values


def top(x):
    return {"top": x.topk(4).indices}


def test_normalized_outputs_are_compared_and_a_hook_that_raises_blames_the_solution():
    hooks = {"normalize_outputs": selected}
    assert not miss(top, lambda x: {"top": top(x)["top"].flip(0)}, normal((64,)), hooks=hooks)
    assert miss(top, lambda x: top(-x), normal((64,)), hooks=hooks)["hook"] == "normalize_outputs"
    found = miss(top, lambda x: {"top": top(x)["top"] + 64}, normal((64,)), hooks=hooks)
    assert (found["kind"], found["file"], found["line"]) == ("hook", __file__, selected.__code__.co_firstlineno + 1)
    assert "out of bounds" in found["got"] and not found["fatal"]


def test_a_hook_that_ends_the_device_is_fatal(monkeypatch):
    def lost():
        raise RuntimeError("CUDA error: device-side assert triggered\nAdvice on debugging")

    def check(inputs, expected, got):
        if not got.equal(expected):
            monkeypatch.setattr(CPU, "synchronize", lost)

    found = miss(torch.clone, torch.neg, normal((8,)), hooks={"check_outputs": check})
    assert found["fatal"] and found["got"] == "RuntimeError: CUDA error: device-side assert triggered"


@pytest.mark.parametrize(
    "form", [bool, torch.tensor, lambda ok: torch.tensor([True, ok]), lambda ok: None if ok else False]
)
def test_check_outputs_replaces_the_comparison_of_outputs_alone(form):
    hooks = {"check_outputs": lambda inputs, expected, got: form(got.abs().equal(expected.abs()))}
    assert not miss(torch.clone, torch.neg, normal((8,)), hooks=hooks)
    assert miss(torch.clone, torch.exp, normal((8,)), hooks=hooks)["kind"] == "hook"
    assert miss(lambda x: x.neg_() + 0, lambda x: x + 0, normal((8,)), hooks=hooks)["path"] == "input 0"


@pytest.mark.parametrize(("verdict", "message"), [(False, "own output"), ((False, "why"), "returned a tuple")])
def test_a_check_that_cannot_accept_the_reference_is_an_error(verdict, message):
    with pytest.raises(ContractError, match=message):
        measure(torch.clone, torch.clone, normal((8,)), hooks={"check_outputs": lambda *_: verdict})


def test_tf32_is_named_where_it_explains_a_miss_and_passes_where_it_is_allowed():
    def truncating(a, b):
        return tf32.shortened(a, truncate=True) @ tf32.shortened(b, truncate=True)

    inputs = normal((64, 256), (256, 64))
    assert miss(torch.matmul, truncating, inputs)["tf32"]
    assert not miss(torch.matmul, truncating, inputs, 0, VARIED, tf32=True)
    assert "tf32" not in miss(torch.matmul, lambda a, b: (a @ b).to(BF16).float(), inputs)
    assert "tf32" not in miss(lambda a, b: a * b.T, lambda a, b: (a * b.T).half().float(), inputs)


@pytest.mark.parametrize("atol", [None, 1e-5])
def test_a_miss_at_rounding_level_proposes_a_tolerance_that_passes(atol):
    sides = (torch.matmul, lambda a, b: a.to(BF16).float() @ b, normal((64, 256), (256, 64)))
    found = miss(*sides, atol=atol)
    assert found["rounding"] and found["rtol"] < 0.05
    assert not miss(
        *sides, 1, AS_DRAWN * 5, atol=atol, outputs={found["name"]: rule(found["rtol"], found["atol"] or None)}
    )


@pytest.mark.parametrize(
    "fault", [lambda x: x * 1.01, lambda x: x + 0.01 * (torch.arange(4096) == 7)], ids=["all", "one"]
)
def test_a_small_bug_is_not_called_rounding(fault):
    assert "rounding" not in miss(torch.clone, fault, normal((4096,)))


def scaled_rows(x, top):
    return x.float() / (x.float().abs().amax(1, keepdim=True) / top)


def to_float8(x):
    return scaled_rows(x, 448).to(F8)


def to_int8(x):
    return scaled_rows(x, 127).round().char()


def in_part(quantise, faulty, part):
    def solution(x):
        codes = quantise(x)
        codes[part] = faulty(x)[part]
        return codes

    return solution


LAST_ROW, LAST_COLUMNS = -1, (slice(None), slice(-4, None))
LOCAL_FAULTS = {
    "float8 row": (to_float8, in_part(to_float8, lambda x: scaled_rows(x, 412).to(F8), LAST_ROW), "row"),
    "float8 columns": (to_float8, in_part(to_float8, lambda x: scaled_rows(x, 425).to(F8), (..., -1)), "column"),
    "float8 clamp": (to_float8, lambda x: scaled_rows(x, 448).clamp(-416, 416).to(F8), "largest"),
    "int8 row": (to_int8, in_part(to_int8, lambda x: scaled_rows(x, 127).floor().char(), LAST_ROW), "row"),
    "int8 columns": (to_int8, in_part(to_int8, lambda x: scaled_rows(x, 127).char(), LAST_COLUMNS), "column"),
    "int8 clamp": (to_int8, lambda x: to_int8(x).clamp(-126, 126), "largest"),
}


@pytest.mark.parametrize("name", LOCAL_FAULTS)
def test_a_bias_in_one_part_of_the_codes_fails(name):
    reference, solution, part = LOCAL_FAULTS[name]
    found = miss(reference, solution, normal((128, 128), dtype=BF16), 0, AS_DRAWN * 3)
    assert found["breach"] == part and "rounding" not in found


def test_a_fused_quantiser_may_move_large_codes_by_two_steps_and_small_ones_not():
    def fused(x, weight, dtype=F32):
        rstd = x.float().square().mean(1, keepdim=True).rsqrt()
        return to_int8(torch.nn.functional.silu(x.to(dtype) * rstd.to(dtype) * weight.to(dtype)))

    def small_codes_off(x, weight):
        codes = fused(x, weight)
        return codes + 2 * ((codes == 3) & (torch.arange(1024)[:, None] % 16 == 0)).char()

    inputs = normal((1024, 64), (64,), dtype=BF16)
    assert not miss(lambda x, weight: fused(x, weight, BF16), fused, inputs, 0, AS_DRAWN * 3)
    assert miss(fused, small_codes_off, inputs)


def test_a_row_that_is_full_of_ties_may_lean():
    def inputs(seed):
        x = randn(seed, 256, 128)
        x[-1] = (torch.arange(128) - 63.5) / 32
        return [x]

    assert not miss(lambda x: (x * 32).round().char(), lambda x: (x * 32 + 0.5).floor().char(), inputs)


@pytest.mark.parametrize(("dtype", "zero"), [(torch.int8, 0), (torch.uint8, 128), (torch.int16, 0)], ids=str)
def test_padding_is_left_out_after_a_cast_to_codes(dtype, zero):
    def quantise(x, rows):
        rows[:32] = x
        return ((rows * 20).round().clamp(-127, 127) + zero).to(dtype)

    def reference(x):
        return quantise(x, torch.empty(40, 64))

    report = measure(reference, lambda x: quantise(x, torch.ones(40, 64)), normal((32, 64)))
    assert "mismatch" not in report and report["unwritten"] == ["output"]
    assert miss(reference, lambda x: quantise(x.where(x.abs() > 0.1, 0), torch.ones(40, 64)), normal((32, 64)))


@pytest.mark.parametrize("count", [8, 4096])
def test_a_bias_just_beyond_the_tolerance_is_not_called_rounding(count):
    assert "rounding" not in miss(torch.clone, lambda x: x * 1.0003, normal((count,)))


def test_a_wrong_factor_in_one_row_is_not_called_rounding():
    def solution(x):
        return (x.float() * torch.where(torch.arange(32) == 9, 1.05, 1 + 0.004 * randn(1, 32))[:, None]).to(BF16)

    assert "rounding" not in miss(torch.clone, solution, normal((32, 512), dtype=BF16))


def test_a_clamp_that_is_one_short_is_not_called_rounding():
    def quantise(x, least=-128):
        return (x.float() * 40).round().clamp(least, 127).char()

    found = miss(quantise, lambda x: quantise(x, -127), normal((64, 128)), 0, AS_DRAWN)
    assert found["expected"] == "-128" and "rounding" not in found
    opinion = Opinion(
        *(quantise(randn(0, 8192), least) for least in (-128, -127)),
        Allowance(Tolerance(0, 0), 1),
        128,
        may_be_codes=True,
    )
    assert not misses.explain(opinion, quantise(randn(0, 8192), -127), Rules(), slice(128))


def test_rounding_is_named_in_few_values():
    assert miss(lambda x: x.sum(1), lambda x: x.to(BF16).float().sum(1), normal((8, 256)))["rounding"]


@pytest.mark.parametrize(("scale", "named"), [(1.0, [1]), ([2.0], [1]), (0.5, []), (3, [])])
def test_a_whole_scale_that_never_changes_is_named(scale, named):
    draws = (draw_of(randn(seed, 8), torch.tensor(scale)) for seed in range(2))
    assert weak.repeated(*draws)["repeated"] == named
