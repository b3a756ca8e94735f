package kernel_test

import (
	"slices"
	"strings"
	"testing"

	"ako/bench"
	"ako/bench/benchtest"
	"ako/bench/kernel"
	"ako/bench/spec"
)

const (
	looseChecker = "def check_outputs(inputs, expected, got):\n    return (got.float() - expected).abs() <= 0.05\n"
	positive     = "def get_inputs():\n    return [torch.rand(64, 64) + 0.5]\n"
	fixed        = "X = torch.linspace(0.5, 1.5, 4096).view(64, 64)\ndef get_inputs():\n    return [X]\n"
	memo         = "seen = {}\n"
)

func byProblem(reference, solution string) bench.Job {
	r := request(reference, solution)
	r.Settings.Check.Rule, r.Settings.Timing.Samples = spec.ProblemRule, 5
	return r
}

func objections(m bench.Measurement) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(m.Warnings), func(w string) bool { return !strings.Contains(w, "ako's own would not") }), "\n")
}

func TestWhatOnlyAkoRefusesIsAWarning(t *testing.T) {
	reference := model(t, "return x.abs() * 2", looseChecker, positive)
	for name, c := range map[string]struct{ body, warning string }{
		"nothing":   {"return x.abs() * 2", `^$`},
		"tolerance": {"return x.abs() * 2.01", `by its tolerance, output is wrong`},
		"signs":     {"return x * 2", `fails on the inputs made negative`},
		"crash":     {"if x.max() > 100: os.abort()\nreturn x.abs() * 2", `fails on the inputs scaled up: .*SIGABRT`},
		"dtype":     {"return x.abs().double() * 2", `^[^\n]*output has the dtype float64[^\n]*$`},
		"input":     {"return x.abs_().mul_(2)", `^[^\n]*the solution changed input 0[^\n]*$`},
	} {
		t.Run(name, func(t *testing.T) {
			m := measure(t, byProblem(reference, model(t, c.body)))
			if m.Failed() {
				t.Fatal(m.Reason)
			}
			wantMatch(t, objections(m), c.warning)
		})
	}
	t.Run("view", func(t *testing.T) {
		m := measure(t, byProblem(model(t, "return x.t().contiguous()", looseChecker), model(t, "return x.t()")))
		wantMatch(t, m.Reason+objections(m), `^matches.*output is a view of an input`)
	})
}

func TestProblemsRuleStillFails(t *testing.T) {
	sameDtype := "def check_outputs(inputs, expected, got):\n    assert got.dtype == expected.dtype, got.dtype\n"
	for name, c := range map[string]struct{ rest, body, reason string }{
		"wrong":         {"", "return x * 2.1", `check_outputs returned False`},
		"its own dtype": {sameDtype, "return x.double() * 2", `AssertionError: torch.float64`},
		"too wide":      {"def get_inputs():\n    return [torch.randn(1024, 1024)]\n", "return (x * 2).to(torch.complex128)", `has the dtype complex128`},
		"bounds":        {"", "import ctypes\ny = torch.empty_like(x)\nctypes.memset(y.data_ptr() + y.nbytes, 0, 8)\nreturn torch.mul(x, 2, out=y)", `wrote outside output`},
		"skipped work":  {"", "seen[len(seen)] = 0\nreturn x * 2 if len(seen) < 20 else x", `a timed one`},
		"kept by a sample": {
			"def check_outputs(inputs, expected, got):\n    return torch.allclose(expected, got)\n",
			"return seen.setdefault(x.view(-1)[:2].abs().max().item(), x * 2)", `kept under part of the inputs`,
		},
		"kept on fixed inputs": {fixed, "return seen.setdefault(0, x * 2)", `scaled a little`},
	} {
		t.Run(name, func(t *testing.T) {
			r := byProblem(model(t, "return x * 2", looseChecker, c.rest), model(t, c.body, memo))
			m := measure(t, r)
			if wantMatch(t, m.Reason, c.reason); m.Fault != bench.FaultWrong {
				t.Errorf("the fault is %q", m.Fault)
			}
		})
	}
}

func TestCheckerThatRunsOutOfMemoryBlamesNoKernel(t *testing.T) {
	benchtest.NeedTorch(t)
	full := "def check_outputs(inputs, expected, got):\n    if not got.equal(expected):\n        raise torch.OutOfMemoryError('CUDA out of memory')\n"
	m, err := kernel.Measure(t.Context(), byProblem(model(t, "return x * 3", full), model(t, "return x / (1 / 3) + 1e-7")), bench.Events{})
	if err == nil || m.Failed() {
		t.Fatalf("%v: %s", err, m.Reason)
	}
	wantMatch(t, err.Error(), `the reference does not run: .*:\d+: OutOfMemoryError`)
}

func TestTimedCallsGetTheProblemsOwnValues(t *testing.T) {
	probabilities := "def get_inputs():\n    return [torch.randn(64, 64).softmax(1)]\n"
	r := byProblem(model(t, "return x / x.sum(1, keepdim=True)", probabilities), model(t, "return x.clone()"))
	r.Settings.Check.RTol, r.Settings.Check.ATol = new(1e-3), new(1e-6)
	m := measure(t, r)
	if m.Failed() || !slices.Contains(m.Accuracy.Inputs, "timed") {
		t.Fatalf("%s; %+v", m.Reason, m.Accuracy)
	}
	wantMatch(t, objections(m), `fails on the inputs scaled down`)
}

func TestGivenTolerancesDecideWithoutAChecker(t *testing.T) {
	for body, want := range map[string]string{"return (x * 2.01).half()": `(?s)^matches.*dtype float16.*by its tolerance`, "return x * 2.1": `^output is wrong`} {
		r := byProblem(model(t, "return x * 2"), model(t, body))
		r.Settings.Check.RTol, r.Settings.Check.ATol = new(1e-2), new(1e-2)
		m := measure(t, r)
		wantMatch(t, m.Reason+objections(m), want)
	}
}

func TestCheckerNeedsNoOutputBufferFilled(t *testing.T) {
	m := measure(t, byProblem(model(t, "return x.mul_(2)", looseChecker), model(t, "return x * 2")))
	wantMatch(t, m.Reason+objections(m), `^matches.*by its tolerance, input 0 is wrong`)
}
