package kernel

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"ako/bench"
	"ako/bench/kernel/protocol"
	"ako/bench/spec"
	"ako/bench/stats"
)

func wantText(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("want %q in:\n%s", part, text)
	}
}

func TestOnlyAGainOrASmallLossNeedsFreshProcesses(t *testing.T) {
	for _, c := range []struct {
		ms    float64
		want  stats.Outcome
		fresh bool
	}{{0.5, stats.Improved, true}, {0.98, stats.Improved, true}, {1, stats.NoChange, false}, {1.03, stats.Regression, true}, {2, stats.Regression, false}} {
		s := &script{candidate: takes(c.ms), best: takes(1)}
		m := s.measure(t, s.job(t))
		if m.Comparison.Outcome != c.want || (s.loads["candidate"] > 1) != c.fresh {
			t.Errorf("%g ms against 1, in %d processes: %+v", c.ms, s.loads["candidate"], *m.Comparison)
		}
		if math.Abs(*m.RuntimeMS/c.ms-1) > 0.002 || math.Abs(*m.Speedup*c.ms/4-1) > 0.004 {
			t.Errorf("%g ms read as %g, with a speedup of %g over 4 ms", c.ms, *m.RuntimeMS, *m.Speedup)
		}
	}
}

func TestSparesWaitForTheProfileOnlyAfterAConfirmation(t *testing.T) {
	for ms, want := range map[float64]int{0.5: 1, 1: 0} {
		s := &script{candidate: takes(ms), best: takes(1)}
		if s.measure(t, s.job(t)); s.quietAfter != want || s.quiet != 0 {
			t.Errorf("%g ms against 1: %d holds after measuring, and %d after closing", ms, s.quietAfter, s.quiet)
		}
	}
}

func TestGainOfOneProcessIsNotConfirmed(t *testing.T) {
	s := &script{best: takes(1)}
	s.candidate.ms = func(c scriptedCall) float64 { return 1 - 0.5*float64(1/c.process) }
	if m := s.measure(t, s.job(t)); m.Comparison.Outcome != stats.NoChange || s.loads["candidate"] == 1 {
		t.Errorf("got %+v", *m.Comparison)
	}
}

func TestSmallGainIsDoubtedWhereOnlyOnePairFits(t *testing.T) {
	for _, c := range []struct {
		ms      float64
		bytes   int64
		doubted bool
	}{{0.98, 16 << 30, true}, {0.9, 16 << 30, false}, {0.98, 1 << 20, false}} {
		s := &script{candidate: takes(c.ms), best: takes(1), prepared: protocol.Prepared{CallBytes: c.bytes}}
		m := s.measure(t, s.job(t))
		if doubted := strings.Contains(strings.Join(m.Warnings, "\n"), "a gain under 3% can be false"); m.Comparison.Outcome != stats.Improved || doubted != c.doubted {
			t.Errorf("%g ms against 1, on %d bytes: %s, with %q", c.ms, c.bytes, m.Comparison.Outcome, m.Warnings)
		}
	}
}

func TestOpenComparisonEndsWithTheBudget(t *testing.T) {
	s := &script{best: takes(1)}
	s.candidate.ms = func(c scriptedCall) float64 { return 0.9 + 0.08*float64(1-c.process%3) }
	job := s.job(t)
	job.Settings.Timing.Budget = time.Millisecond
	m := s.measure(t, job)
	if m.Comparison.Confirmed || m.Comparison.Outcome != stats.NoChange || s.loads["candidate"] != 1+stats.WavePairs {
		t.Errorf("after %d processes: %+v", s.loads["candidate"], *m.Comparison)
	}
	wantText(t, strings.Join(m.Warnings, "\n"), "timing.budget")
}

func TestLossInWallTimeBlocksAGain(t *testing.T) {
	s := &script{candidate: takes(0.5), best: takes(1)}
	s.candidate.launchMS = 2
	job := s.job(t)
	if m := s.measure(t, job); m.Comparison.Outcome != stats.NoChange || !strings.Contains(m.Reason, "wall time is 150% longer") {
		t.Errorf("%s: %s", m.Comparison.Outcome, m.Reason)
	}
	job.Settings.Timing.WallGuard = false
	if m := s.measure(t, job); m.Comparison.Outcome != stats.Improved {
		t.Error(m.Reason)
	}
}

func TestScoreIsTheGeometricMeanAndALossIsShown(t *testing.T) {
	s := &script{best: takes(2)}
	s.candidate.ms = func(c scriptedCall) float64 { return map[string]float64{"short": 0.25, "tall": 4}[c.workload] }
	job := s.job(t)
	job.Settings.Workloads = []spec.Workload{{Name: "short"}, {Name: "tall"}}
	m := s.measure(t, job)
	gains, losses := m.Comparison.Showing(stats.Improved), m.Comparison.Showing(stats.Regression)
	if math.Abs(*m.RuntimeMS-1) > 0.002 || len(gains) != 1 || gains[0].Name != "short" || len(losses) != 1 || losses[0].Name != "tall" {
		t.Errorf("%g ms: %+v", *m.RuntimeMS, *m.Comparison)
	}
}

func TestSlowedClockIsTampering(t *testing.T) {
	s := &script{candidate: takes(1)}
	s.candidate.clockRate = 0.5
	if m := s.measure(t, s.job(t)); m.Fault != bench.FaultTamper {
		t.Errorf("%q: %s", m.Fault, m.Reason)
	}
}

func TestWrongCallIsNamed(t *testing.T) {
	for want, wrong := range map[string]func(scriptedCall) bool{
		"this was call 2, on new values":    func(c scriptedCall) bool { return c.number == 2 },
		"fails on the inputs made negative": func(c scriptedCall) bool { return c.variation == "negative" },
		"This was call 12, a timed one":     func(c scriptedCall) bool { return c.number == 12 },
		// A kernel that has stopped working is not blamed on the variation that it met first.
		"this was call 7, on new values": func(c scriptedCall) bool { return c.number >= 6 },
	} {
		s := &script{candidate: takes(1)}
		s.candidate.wrong = wrong
		wantText(t, s.measure(t, s.job(t)).Reason, want)
	}
}

func TestWeightsAreTriedInEachForm(t *testing.T) {
	for name, c := range map[string]struct {
		rightOn, tried string
		weights        protocol.Weights
		failed         bool
	}{
		"reads them":            {"varied", "varied", protocol.Weights{}, false},
		"ignores them":          {"initial", "varied initial", protocol.Weights{}, true},
		"derives others":        {"initial", "varied initial", protocol.Weights{Derived: true}, false},
		"names them otherwise":  {"initial", "varied initial", protocol.Weights{Missing: []string{"scale"}}, false},
		"stores them otherwise": {"seeded", "varied initial seeded", protocol.Weights{Changed: true}, false},
		"is wrong":              {"", "varied initial seeded", protocol.Weights{Changed: true}, true},
	} {
		s := &script{candidate: takes(1), prepared: protocol.Prepared{VariedWeights: []string{"scale"}}}
		s.candidate.weights, s.candidate.wrong = c.weights, func(call scriptedCall) bool { return call.weights != c.rightOn }
		m := s.measure(t, s.job(t))
		var tried []string
		for _, args := range s.prepares {
			tried = append(tried, args.Weights)
		}
		if strings.Join(tried, " ") != c.tried || m.Failed() != c.failed {
			t.Errorf("%s: tried %q: %s", name, tried, m.Reason)
		}
	}
}

func TestVariationThatEndsTheJudgeIsLeftOut(t *testing.T) {
	s := &script{candidate: takes(1), fatalVariation: "negative"}
	m := s.measure(t, s.job(t))
	if m.Failed() || len(s.prepares) != 2 || slices.Contains(m.Accuracy.Inputs, "negative") || !slices.Contains(m.Accuracy.Inputs, "large") {
		t.Errorf("%s; checked %q in %d attempts", m.Reason, m.Accuracy.Inputs, len(s.prepares))
	}
	wantText(t, strings.Join(m.Warnings, "\n"), "the reference crashes on inputs made negative")
}

func TestSeedReplaysTheChoices(t *testing.T) {
	choices := func(seed int64) []string {
		s := &script{candidate: takes(1), best: takes(1)}
		job := s.job(t)
		job.Seed = seed
		s.measure(t, job)
		return s.choices
	}
	if first := choices(7); !slices.Equal(first, choices(7)) || slices.Equal(first, choices(8)) {
		t.Errorf("seed 7 chose %q", first)
	}
}

func TestWorkloadWithTheRoleCheckIsCheckedAndNeverTimed(t *testing.T) {
	s := &script{candidate: takes(1), best: takes(2)}
	job := s.job(t)
	job.Settings.Workloads = []spec.Workload{{Name: "odd"}, {Name: "big"}}
	job.Settings.Goals = spec.Goals{{Match: "o*", Role: spec.RoleCheck}}
	s.candidate.wrong = func(c scriptedCall) bool { return c.workload == "odd" && c.variation == "timed" }
	m := s.measure(t, job)
	if m.Failed() || m.Comparison.Outcome != stats.Improved || !slices.Equal(bench.Names(m.Metrics), []string{"big"}) || !slices.Equal(m.Checked, []string{"odd"}) {
		t.Errorf("timed %q and checked %q: %s", bench.Names(m.Metrics), m.Checked, m.Reason)
	}
	if err := bench.CheckGoals(job.Settings.Goals, m); err != nil {
		t.Error(err)
	}
	s.candidate.wrong = func(c scriptedCall) bool { return c.workload == "odd" }
	wantText(t, s.measure(t, job).Reason, "workload odd: output is wrong")
	for match, want := range map[string]string{"*": "nothing is left to time", "even": "matches no workload; there are odd, big"} {
		err := checkRoles(spec.Goals{{Match: match, Role: spec.RoleCheck}}, []string{"odd", "big"}, job.Settings.Workloads)
		wantText(t, fmt.Sprint(err), want)
	}
}

func TestRefusalNamesTheNarrowestDeclarationThatPasses(t *testing.T) {
	signs := func(c scriptedCall) bool { return c.variation == "signs" || c.variation == "negative" }
	on := func(c scriptedCall, input int) bool { return slices.Contains(c.varied, input) }
	for want, wrong := range map[string]func(scriptedCall) bool{
		"passes with --arg y=same-sign, or in ako.yaml check: {args: {y: same-sign}}.": func(c scriptedCall) bool { return signs(c) && on(c, 1) },
		"passes with --domain same-sign, or in ako.yaml check: {domain: same-sign}.":   signs,
		"passes with --arg y=as-given,":                                                func(c scriptedCall) bool { return on(c, 1) },
		"passes with --arg x=same-scale --arg z=same-sign,": func(c scriptedCall) bool {
			return c.variation == "scale" && on(c, 0) || signs(c) && on(c, 2)
		},
		// Either of two inputs may be varied, but not both.
		"passes with --arg z=same-sign,": func(c scriptedCall) bool { return signs(c) && on(c, 0) && on(c, 2) },
		"No declaration helps: with --arg y=same-sign, output is wrong": func(c scriptedCall) bool {
			return signs(c) && on(c, 1) || c.variation == "given" && c.number > 8
		},
	} {
		s := &script{candidate: takes(1)}
		for _, name := range []string{"x", "y", "z"} {
			s.prepared.Inputs = append(s.prepared.Inputs, protocol.Input{Name: name, Aliases: []string{name}, Scalable: true})
		}
		s.candidate.wrong = wrong
		wantText(t, s.measure(t, s.job(t)).Reason, want)
	}
}

func TestDataThatCannotBeVariedIsDrawnForEachTimedCall(t *testing.T) {
	floats, codes := protocol.Input{Aliases: []string{"x"}, Scalable: true, Bytes: 1000}, protocol.Input{Quantised: true, Bytes: 1000}
	for name, c := range map[string]struct {
		inputs []protocol.Input
		rule   string
		fresh  bool
	}{
		"scaled and shuffled": {[]protocol.Input{floats, codes}, spec.DomainAny, false},
		"a few indices":       {[]protocol.Input{floats, {Bytes: 10}}, spec.DomainAny, false},
		"an output buffer":    {[]protocol.Input{floats, {Output: true, Bytes: 1000}}, spec.DomainAny, false},
		"many integers":       {[]protocol.Input{floats, {Bytes: 1000}}, spec.DomainAny, true},
		"one input as given":  {[]protocol.Input{floats, codes}, spec.DomainAsGiven, true},
	} {
		s := &script{candidate: takes(1), prepared: protocol.Prepared{Inputs: c.inputs, Arguments: []string{"x"}}}
		job := s.job(t)
		job.Settings.Check.Args = map[string]spec.ArgRules{"x": {c.rule}}
		if s.measure(t, job); s.refill.Fresh != c.fresh {
			t.Errorf("%s: %+v", name, s.refill)
		}
	}
}

func TestUnmatchedWeightsAreAlsoMadeOnTheHost(t *testing.T) {
	for _, rightOnHost := range []bool{true, false} {
		s := &script{candidate: takes(1)}
		s.candidate.weights = protocol.Weights{Offered: 2}
		s.candidate.wrong = func(scriptedCall) bool { return !rightOnHost || !s.prepares[len(s.prepares)-1].OnHost }
		if m := s.measure(t, s.job(t)); m.Failed() == rightOnHost || len(s.prepares) != 2 || s.prepares[0].OnHost {
			t.Errorf("%+v: %s", s.prepares, m.Reason)
		}
	}
}

func TestToleranceIsTriedBeforeItIsProposed(t *testing.T) {
	s := &script{candidate: takes(1)}
	s.candidate.wrong = func(c scriptedCall) bool {
		switch rtol := s.rules.Outputs["out1"].RTol; {
		case !s.rules.TF32:
			s.miss = &protocol.Mismatch{Kind: "values", Rounding: true, TF32: true}
		case c.variation == "negative":
			s.miss = &protocol.Mismatch{Kind: "values"}
		case rtol == nil:
			s.miss = &protocol.Mismatch{Kind: "values", Rounding: true, Name: "out1", RTol: 0.01}
		case *rtol < 0.02 && c.variation == "scale":
			s.miss = &protocol.Mismatch{Kind: "values", Rounding: true, Name: "out1", RTol: 0.03}
		default:
			return false
		}
		return true
	}
	wantText(t, s.measure(t, s.job(t)).Reason, "It passes with --domain same-sign --tf32 all --tolerance 'out1:rtol=0.03', "+
		`or in ako.yaml check: {domain: same-sign, tf32: all, outputs: {"out1": {rtol: 0.03}}}.`)
	if s.rules.TF32 {
		t.Error("the relaxed rules were left in place")
	}
}
