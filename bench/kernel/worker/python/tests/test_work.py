import sys

import pytest
import torch
import torch.nn.functional as F
from ako_worker.judge import roofline
from ako_worker.judge.draws import Draw
from ako_worker.judge.reference import Reference
from ako_worker.judge.work import Counting
from ako_worker.model.models import Kernel
from support import CPU, draw_of


def count(function, *given):
    counting = Counting(given)
    traffic = counting.traffic
    written = traffic.returned([counting.run(lambda: function(*given))]) + traffic.written.total()
    return counting.flops, traffic.read.total() + traffic.unseen, written


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape).to(dtype)


ROWS = torch.tensor([3, 7])


@pytest.mark.parametrize(
    ("function", "read", "written"),
    [
        (lambda cache, rows: cache[rows], 2 * 16 + 16, 2 * 16),
        (lambda cache, rows: cache.float()[rows], 2 * 16 + 16, 2 * 32),
        (lambda cache, rows: F.embedding(rows, cache), 2 * 16 + 16, 2 * 16),
        (lambda cache, rows: cache[:10] * cache[:10] + rows[0], 10 * 16 + 8, 10 * 16),
        (lambda cache, rows: cache.float(), 1600 + 16, 3200),
        (lambda cache, rows: cache.index_copy_(0, rows, ones(2, 8, dtype=cache.dtype)), 16, 2 * 16),
        (lambda cache, rows: cache.mul_(2), 1600 + 16, 1600),
        # A kernel of the reference's own is not seen, and may read everything.
        (lambda cache, rows: torch.empty_like(cache), 1600 + 16, 1600),
    ],
)
def test_only_the_part_that_is_used_counts(function, read, written):
    assert count(function, ones(100, 8, dtype=torch.float16), ROWS)[1:] == (read, written)


@pytest.mark.parametrize(
    ("left", "right", "unit"),
    [
        (torch.float8_e4m3fn, torch.float8_e4m3fn, "float8"),
        (torch.int8, torch.int8, "int8"),
        (torch.bfloat16, torch.int8, "bfloat16"),
        (torch.float32, torch.float32, "float32"),
    ],
)
def test_a_product_needs_the_unit_of_its_wider_operand(left, right, unit):
    def product(a, b, scale):
        return F.linear(a.float() * scale, b.float() * scale, scale)

    with torch.inference_mode():
        assert count(product, ones(4, 8, dtype=left), ones(8, 8, dtype=right), ones(8))[0] == {unit: 2 * 4 * 8 * 8}


def test_integer_products_count_and_dynamo_is_not_imported():
    imported = "torch._dynamo" in sys.modules
    assert count(torch._int_mm, ones(32, 8, dtype=torch.int8), ones(8, 8, dtype=torch.int8))[0] == {"int8": 4096}
    assert ("torch._dynamo" in sys.modules) == imported


@pytest.mark.parametrize(
    ("timed_pass", "products", "read", "written"),
    [("forward", 1, 384, 128), ("backward", 2, 128, 384), ("both", 3, 512, 512)],
)
def test_each_pass_has_its_own_work(timed_pass, products, read, written):
    kernel, draw = Kernel(torch.mm, CPU, 0), draw_of(ones(4, 8), ones(8, 8))
    upstream = [{"path": "output", "shape": [4, 8], "dtype": "float32"}]
    kernel.gradients = {"inputs": {"input 0": 0, "input 1": 1}, "weights": [], "upstream": upstream}
    assert roofline.work(Reference(kernel), draw, timed_pass) == {
        "flops": {"float32": products * 512},
        "read_bytes": read,
        "written_bytes": written,
        "may_gather": False,
    }


@pytest.mark.parametrize(
    ("function", "read", "written"),
    [
        (lambda x, spare: x + spare, 2 * 128, 128),
        (lambda x, spare: spare.mul_(x), 2 * 128, 128),
        (lambda x, spare: spare.copy_(x).sum(), 128, 4),
        (lambda x, spare: torch.mul(x, 2, out=spare) + 1, 128, 128),
        (lambda x, spare: x * 2, 128, 128),
    ],
)
def test_scratch_counts_where_its_first_contents_are_read(function, read, written):
    draw = Draw([ones(4, 8), ones(4, 8)], CPU.handle, None, rules={"in1": ["scratch"]})
    work = roofline.work(Reference(Kernel(function, CPU, 0)), draw, "forward")
    assert (work["read_bytes"], work["written_bytes"]) == (read, written)


def test_a_gather_is_marked():
    kernel = Kernel(lambda cache, rows: (cache * 2)[rows], CPU, 0)
    assert roofline.work(Reference(kernel), draw_of(ones(100, 8), ROWS), "forward")["may_gather"]


def test_causal_attention_with_shared_heads_counts_half():
    query, key = (torch.empty(1, heads, 16, 8, dtype=torch.float16, device="meta") for heads in (4, 2))
    counting = Counting([])
    counting.run(lambda: torch.ops.aten._scaled_dot_product_flash_attention(query, key, key, 0.0, True))
    assert counting.flops == {"float16": 2 * (2 * 4 * 16 * 16 * 8) / 2}
