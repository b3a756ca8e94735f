package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"ako/bench"
	"ako/bench/benchtest"
	"ako/bench/spec"
	"ako/bench/stats"
)

// sizeOf is in another order than the workloads, whose names are numbers.
func sizeOf(workload string) float64 {
	n, _ := strconv.Atoi(workload)
	return 1 + float64(n*7%40)/10
}

// scaled takes factor times a workload's size.
func scaled(factor func(workload string) float64) scriptedKernel {
	return scriptedKernel{ms: func(c scriptedCall) float64 { return sizeOf(c.workload) * factor(c.workload) }}
}

func by(factor float64) scriptedKernel { return scaled(func(string) float64 { return factor }) }

// screenedJob sets the script's candidate against a recorded best step on count workloads.
func screenedJob(t *testing.T, s *script, count int, goals ...spec.Goal) bench.Job {
	t.Helper()
	if s.best.ms == nil {
		s.best = by(1)
	}
	job := s.job(t)
	job.Mode.Screen, job.Settings.Goals = true, goals
	job.Best.Recorded = &bench.Measurement{Device: bench.Device{Name: "scripted"}, Method: bench.Method{Timing: "device-events"}}
	for i := range count {
		metric := bench.Metric{Name: strconv.Itoa(i), Value: sizeOf(strconv.Itoa(i)), Unit: "ms", Better: "lower"}
		job.Settings.Workloads = append(job.Settings.Workloads, spec.Workload{Name: metric.Name})
		if metric.Aim(goals); metric.Role != spec.RoleCheck {
			job.Best.Recorded.Metrics = append(job.Best.Recorded.Metrics, metric)
		}
	}
	return job
}

func TestNoGainStopsAtTheScreen(t *testing.T) {
	for factor, want := range map[float64]stats.Outcome{1: stats.NoChange, 1.03: stats.Regression, 2: stats.Regression} {
		s := &script{candidate: by(factor)}
		m := s.measure(t, screenedJob(t, s, 40))
		if m.Screened == nil || m.Comparison.Outcome != want || len(s.prepares) != screenScored || m.RuntimeMS != nil || m.Speedup != nil {
			t.Fatalf("%gx, after %d workloads: %+v", factor, len(s.prepares), m)
		}
		wantText(t, m.Reason, "screened on 12 of 40 workloads: ")
		if names := bench.Names(m.Metrics); !slices.Contains(names, "0") || !slices.Contains(names, "17") {
			t.Errorf("%v lacks the shortest or the longest", names)
		}
	}
}

func TestFewWorkloadsAreNeverScreened(t *testing.T) {
	// Those that are only checked do not count: 1 and 10 to 19.
	for count, goals := range map[int][]spec.Goal{bench.FewWorkloads: nil, bench.FewWorkloads + 11: {{Match: "1*", Role: spec.RoleCheck}}} {
		s := &script{candidate: by(2)}
		if m := s.measure(t, screenedJob(t, s, count, goals...)); m.Screened != nil || len(m.Metrics) != bench.FewWorkloads || m.RuntimeMS == nil {
			t.Errorf("%+v", m)
		}
	}
}

func TestGainIsTimedOnAllAndConfirmedOnEnough(t *testing.T) {
	s := &script{candidate: scaled(func(name string) float64 { return map[bool]float64{true: 1.03, false: 0.5}[name == "38"] })}
	job := screenedJob(t, s, 40)
	m := s.measure(t, job)
	c := m.Comparison
	if m.Screened != nil || c.Outcome != stats.Improved || !c.Confirmed || !slices.Equal(bench.Names(m.Metrics), namesOf(job.Settings.Workloads)) || len(s.prepares) != 40 {
		t.Fatalf("%+v", m)
	}
	if gains, losses := c.Showing(stats.Improved), c.Showing(stats.Regression); len(gains) != enoughGains || len(losses) != 1 || losses[0].Name != "38" {
		t.Errorf("confirmed: %v and %v", gains, losses)
	}
	wantText(t, m.Reason, "On 36 more it is plainly faster at the first look")

	s.candidate = by(0.97)
	if c := s.measure(t, job).Comparison; len(c.Showing(stats.Improved)) != 40 {
		t.Errorf("a small gain was confirmed on %d workloads", len(c.Showing(stats.Improved)))
	}
}

func TestWhatTheScreenLeftOutStillDecidesAGain(t *testing.T) {
	s := &script{candidate: by(0.5)}
	s.candidate.wrong = func(c scriptedCall) bool { return c.workload == "38" }
	if m := s.measure(t, screenedJob(t, s, 40)); !m.Failed() || m.Screened != nil || !strings.HasPrefix(m.Reason, "workload 38: ") {
		t.Errorf("%+v", m)
	}
	s = &script{candidate: scaled(func(name string) float64 { return map[bool]float64{true: 0.5, false: 1.5}[name == "0"] })}
	if m := s.measure(t, screenedJob(t, s, 40)); m.Screened != nil || m.Comparison.Outcome != stats.Regression {
		t.Errorf("%+v", m)
	}
}

func TestScreenHasEachRole(t *testing.T) {
	goals := []spec.Goal{{Match: "1", Role: spec.RoleCheck}, {Match: "2", Role: spec.RoleGuard}, {Match: "3", Role: spec.RoleInfo}, {Match: "38", Weight: 50}}
	s := &script{candidate: scaled(func(name string) float64 { return map[bool]float64{true: 2, false: 0.5}[name == "2"] })}
	m := s.measure(t, screenedJob(t, s, 40, goals...))
	if m.Screened == nil || m.Comparison.Outcome != stats.Regression || !slices.Equal(m.Checked, []string{"1"}) {
		t.Fatalf("%+v", m)
	}
	if names := m.Screened.Workloads; slices.Contains(names, "3") || !slices.Contains(names, "38") {
		t.Errorf("the screen has %v", names)
	}
	s.candidate.wrong = func(c scriptedCall) bool { return c.workload == "1" }
	if m := s.measure(t, screenedJob(t, s, 40, goals...)); !m.Failed() || m.Screened == nil {
		t.Errorf("%+v", m)
	}
}

func TestBiasOfProcessesIsNoGainOnManyWorkloads(t *testing.T) {
	for seed := range uint64(20) {
		biased := func(side uint64) scriptedKernel {
			return scriptedKernel{ms: func(c scriptedCall) float64 {
				return sizeOf(c.workload) * math.Exp(0.005*rand.New(rand.NewPCG(2*seed+side, uint64(c.process))).NormFloat64())
			}}
		}
		s := &script{candidate: biased(0), best: biased(1)}
		if m := s.measure(t, screenedJob(t, s, 40)); m.Comparison.Outcome == stats.Improved {
			t.Errorf("seed %d: %s", seed, m.Reason)
		}
	}
}

func TestWorkloadsThatAreNeverJudgedTakeNoFreshProcesses(t *testing.T) {
	for _, baseline := range []bool{false, true} {
		s := &script{candidate: by(0.5)}
		job := screenedJob(t, s, 4, spec.Goal{Match: "*", Role: spec.RoleInfo}, spec.Goal{Match: "3", Role: spec.RolePrimary})
		if baseline {
			job.Best, job.Mode.Baseline = nil, true
		}
		m := s.measure(t, job)
		if len(m.Metrics) != 4 || s.loads["candidate"] != 1+stats.WavePairs || !baseline && m.Comparison.Outcome != stats.Improved {
			t.Errorf("%d workloads in %d processes: %s", len(m.Metrics), s.loads["candidate"], m.Reason)
		}
	}
}

func TestBaselineOfManyWorkloadsStaysShort(t *testing.T) {
	s := &script{candidate: by(1)}
	s.candidate.weights.Unmatched = []string{"bias"}
	job := screenedJob(t, s, 40)
	job.Best, job.Mode.Baseline = nil, true
	m := s.measure(t, job)
	if want := 1 + bench.FewWorkloads*stats.WavePairs; len(m.Metrics) != 40 || s.loads["candidate"] != want {
		t.Errorf("%d workloads in %d processes, want %d", len(m.Metrics), s.loads["candidate"], want)
	}
	if len(m.Warnings) != 1 {
		t.Fatal(m.Warnings)
	}
	wantText(t, fmt.Sprint(m.Warnings), "(likewise 1, 2 and 37 more)")
}

func TestTritonIsBuiltAheadForTheWorkloadsThatAreKnown(t *testing.T) {
	t.Setenv("AKO_RUNTIME_DIR", t.TempDir())
	s := &script{candidate: by(1)}
	job := screenedJob(t, s, 6)
	for i, c := range []struct {
		source string
		builds int
	}{{"import triton", 0}, {"import triton", 5}, {"import torch", 0}} {
		benchtest.Write(t, job.Candidate.Source.Root, "candidate", c.source)
		s.measure(t, job)
		firstTimed := slices.IndexFunc(s.choices, func(choice string) bool { return strings.HasPrefix(choice, "candidate") })
		if before := strings.Count(fmt.Sprint(s.choices[:firstTimed]), "build ahead"); before != c.builds || slices.Contains(s.choices[firstTimed:], "build ahead") {
			t.Errorf("measurement %d built for %d workloads before its timing, want %d and none later", i, before, c.builds)
		}
	}
}

func TestJudgeStaysWhileItsFirstSlotServes(t *testing.T) {
	// An eighth of 80 GiB may be shared.
	for judges, sizes := range map[int]map[string]int64{1: {"0": 6 << 30, "1": 6 << 30, "2": 5 << 30}, 2: {"0": 5 << 30, "1": 6 << 30}} {
		s := &script{candidate: by(1), callBytes: sizes}
		if s.measure(t, screenedJob(t, s, 4)); s.loads["reference"] != judges {
			t.Errorf("%v took %d judges, want %d", sizes, s.loads["reference"], judges)
		}
	}
}

func TestSlowChecksOfTimedCallsGrowRareAndGoOn(t *testing.T) {
	s := &script{candidate: by(1), callBytes: map[string]int64{"0": 3 << 30}, checkTakes: 200 * time.Millisecond}
	job := screenedJob(t, s, 1)
	job.Settings.Timing.Samples, job.Settings.Timing.Budget = 1000, time.Hour
	s.measure(t, job)
	// Nine checks come before the timing, and six fill its first second. One in four of the rest would be 300.
	if checks := strings.Count(fmt.Sprint(s.choices), "check"); checks < 25 || checks > 50 {
		t.Errorf("%d checks", checks)
	}
}
