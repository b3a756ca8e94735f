package kernel

import (
	"fmt"
	"strings"
	"testing"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/kernel/protocol"
	"ako/bench/spec"
)

func (s *script) measureByProblem(t *testing.T) bench.Measurement {
	t.Helper()
	job := s.job(t)
	job.Settings.Check.Rule, job.Settings.Workloads = spec.ProblemRule, []spec.Workload{{Name: "a"}, {Name: "b"}}
	return s.measure(t, job)
}

func TestVariedInputsWarnOnceUnderTheProblemsRule(t *testing.T) {
	for kind, processes := range map[string]int{"values": 1, "bounds": 2} {
		s := &script{candidate: takes(1), miss: &protocol.Mismatch{Kind: kind, Path: "output"}}
		s.candidate.wrong = func(c scriptedCall) bool { return c.variation == "negative" }
		m := s.measureByProblem(t)
		if m.Failed() || len(m.Warnings) != 1 || s.loads["candidate"] != processes {
			t.Fatalf("%s, in %d processes: %s; %q", kind, s.loads["candidate"], m.Reason, m.Warnings)
		}
		wantText(t, m.Warnings[0], onlyAko+"workload a: it fails on the inputs made negative")
		if !s.refill.Fresh || len(s.refill.Scaled) > 0 {
			t.Errorf("timed calls got %+v", s.refill)
		}
	}
}

func TestGuardsHoldUnderTheProblemsRule(t *testing.T) {
	s := &script{candidate: takes(1)}
	s.candidate.wrong = func(c scriptedCall) bool { return c.variation == "timed" }
	if m := s.measureByProblem(t); m.Fault != bench.FaultWrong || !strings.Contains(m.Reason, "a timed one") {
		t.Errorf("%q: %s", m.Fault, m.Reason)
	}
	s = &script{candidate: takes(1)}
	s.candidate.clockRate = 0.5
	if m := s.measureByProblem(t); m.Fault != bench.FaultTamper {
		t.Errorf("%q: %s", m.Fault, m.Reason)
	}
}

func TestWhatOnlyWarnsIsLookedForOnTheFirstWorkloads(t *testing.T) {
	for _, thorough := range []bool{false, true} {
		s := &script{candidate: takes(1)}
		seen := map[string][]string{}
		s.candidate.wrong = func(c scriptedCall) bool {
			seen[c.variation] = plain.AppendNew(seen[c.variation], c.workload)
			return false
		}
		job := screenedJob(t, s, 6, spec.Goal{Match: "4", Role: spec.RoleCheck})
		job.Settings.Check.Rule, job.Mode.Thorough = spec.ProblemRule, thorough
		s.measure(t, job)
		want := map[bool]string{false: "[0 1 2] [0 1 2 3 5]", true: "[0 1 2 3 4 5] [0 1 2 3 4 5]"}[thorough]
		if got := fmt.Sprint(seen["negative"], seen["nudge"]); got != want {
			t.Errorf("negative and nudged inputs were tried on %s, want %s", got, want)
		}
	}
}

func TestLargeTestOfAProblemIsCalledOnce(t *testing.T) {
	for thorough, want := range map[bool]int{false: 1, true: 3} {
		s := &script{candidate: takes(1), callBytes: map[string]int64{"4": 1 << 30}}
		draws := map[string]int{}
		s.candidate.wrong = func(c scriptedCall) bool {
			if c.variation == "given" {
				draws[c.workload]++
			}
			return false
		}
		job := screenedJob(t, s, 6, spec.Goal{Match: "4", Role: spec.RoleCheck}, spec.Goal{Match: "5", Role: spec.RoleCheck})
		job.Settings.Check.Rule, job.Mode.Thorough = spec.ProblemRule, thorough
		if m := s.measure(t, job); draws["4"] != want || draws["5"] != 3 || len(m.Checked) != 2 {
			t.Errorf("draws: %v; checked: %v", draws, m.Checked)
		}
	}
}
