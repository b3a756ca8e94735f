package kernel

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ako/bench"
	"ako/bench/benchtest"
	"ako/bench/kernel/protocol"
	"ako/bench/kernel/worker"
	"ako/bench/spec"
	"ako/bench/stats"
)

// scriptedTrials are trials of a script's rivals, which note what each process has held.
type scriptedTrials struct {
	*Trials
	*testing.T
	script *script
	dir    string
	// processes have the device, and bare ones do not.
	processes, bare []*keptProcess
	// answer may take over a request, and then gives its error.
	answer func(p *keptProcess, op string, reply any) (bool, error)
}

type keptProcess struct {
	*scriptedProcess
	trials *scriptedTrials
	held   []string
	limits worker.Limits
}

func (p *keptProcess) Call(ctx context.Context, op string, args, reply any, limits worker.Limits) error {
	if p.limits = limits; p.trials.answer != nil {
		if done, err := p.trials.answer(p, op, reply); done {
			return err
		}
	}
	if op == string(protocol.StageKnown) {
		args = protocol.StageArgs{Kind: "known"}
	}
	err := p.scriptedProcess.Call(ctx, op, args, reply, limits)
	if op == string(protocol.Load) {
		p.held = append(p.held, p.file)
	}
	return err
}

func scriptTrials(t *testing.T, variants map[string]scriptedKernel, edits ...func(*script, *bench.Job)) *scriptedTrials {
	t.Helper()
	s := &scriptedTrials{T: t, script: &script{rivals: variants}, dir: t.TempDir()}
	for name := range variants {
		benchtest.Write(t, s.dir, name, "")
	}
	forkInto := func(list *[]*keptProcess) process {
		*list = append(*list, &keptProcess{scriptedProcess: &scriptedProcess{script: s.script}, trials: s})
		return (*list)[len(*list)-1]
	}
	job := s.script.job(t)
	for _, edit := range edits {
		edit(s.script, &job)
	}
	session := s.script.session(job)
	session.fork = func(context.Context, io.Writer) (process, error) { return forkInto(&s.processes), nil }
	session.forkBare = func(context.Context) (process, error) { return forkInto(&s.bare), nil }
	var err error
	if s.Trials, err = openTrials(t.Context(), session); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Close()
		if slices.ContainsFunc(slices.Concat(s.processes, s.bare), func(p *keptProcess) bool { return !p.ended }) {
			t.Error("a process was left behind")
		}
	})
	return s
}

func (s *scriptedTrials) variant(name string) bench.Variant {
	return bench.Variant{Source: spec.SourceAt(s.dir + "/" + name)}
}

func (s *scriptedTrials) try(name string, want bench.Fault) bench.Trial {
	s.Helper()
	trial, err := s.Try(s.Context(), s.variant(name))
	if err != nil || trial.Fault != want || (trial.RuntimeMS == nil) != (want != "") {
		s.Fatalf("%s: want the fault %q, got %+v, %v", name, want, trial, err)
	}
	return trial
}

func (s *scriptedTrials) compare(candidate, best string) bench.Measurement {
	s.Helper()
	job := s.base.job
	job.Candidate, job.Best = s.variant(candidate), new(s.variant(best))
	m, err := s.Measure(s.Context(), job, bench.Events{})
	if err != nil {
		s.Fatal(err)
	}
	return m
}

// holders returns the processes with the device that have held a variant.
func (s *scriptedTrials) holders(name string) []*keptProcess {
	return slices.DeleteFunc(slices.Clone(s.processes), func(p *keptProcess) bool { return !slices.Contains(p.held, name) })
}

func alwaysWrong(ms float64) scriptedKernel {
	kernel := takes(ms)
	kernel.wrong = func(scriptedCall) bool { return true }
	return kernel
}

func TestTrialIsTimedAsLongAsItMightLead(t *testing.T) {
	times, calls, variants := map[string]float64{"first": 0.1, "close": 0.102, "behind": 0.115, "loser": 0.2}, map[string]int{}, map[string]scriptedKernel{}
	for name, ms := range times {
		variants[name] = scriptedKernel{ms: func(scriptedCall) float64 { calls[name]++; return ms }}
	}
	s := scriptTrials(t, variants)
	for _, name := range []string{"first", "close", "behind", "loser"} {
		trial := s.try(name, "")
		if ratio := *trial.RuntimeMS / times[name]; ratio < 0.99 || ratio > 1.01 || trial.Cut != (name == "loser") {
			t.Errorf("%s: %g ms, cut: %v", name, *trial.RuntimeMS, trial.Cut)
		}
	}
	if calls["loser"] > 4 || calls["behind"] <= calls["loser"] || calls["close"] <= calls["behind"] {
		t.Errorf("calls: %v", calls)
	}
	if len(s.processes) != 2 || len(s.bare) != 1 {
		t.Errorf("%d processes with the device, and %d builders", len(s.processes), len(s.bare))
	}
}

func TestFastestTrialThatIsWrongSetsNoBar(t *testing.T) {
	for name, wrong := range map[string]func(scriptedCall) bool{
		"always":            func(scriptedCall) bool { return true },
		"on varied inputs":  func(call scriptedCall) bool { return call.variation == "negative" },
		"in the timed ones": func(call scriptedCall) bool { return call.variation == "timed" },
	} {
		t.Run(name, func(t *testing.T) {
			s := scriptTrials(t, map[string]scriptedKernel{"first": takes(1), "planted": {ms: takes(0.1).ms, wrong: wrong}, "honest": takes(0.9)})
			s.try("first", "")
			s.try("planted", bench.FaultWrong)
			if s.try("honest", "").Cut {
				t.Error("the honest leader was cut short")
			}
		})
	}
}

func TestTrialIsNotBlamedForTheOneBefore(t *testing.T) {
	s := scriptTrials(t, map[string]scriptedKernel{"poison": takes(1), "honest": takes(1)})
	s.answer = func(p *keptProcess, op string, _ any) (bool, error) {
		return op == string(protocol.Run) && p.file == "honest" && slices.Contains(p.held, "poison"), &worker.PythonError{Type: "RuntimeError"}
	}
	s.try("poison", "")
	s.try("honest", "")
}

func TestFaultsThatKeepComingAgainAreTrusted(t *testing.T) {
	variants := map[string]scriptedKernel{}
	for i := range 10 {
		variants[fmt.Sprint("wrong", i)] = alwaysWrong(1)
	}
	s := scriptTrials(t, variants)
	for name := range variants {
		s.try(name, bench.FaultWrong)
	}
	if len(s.processes) != 2+trustedFaults {
		t.Errorf("ten wrong variants took %d processes", len(s.processes))
	}
}

func TestSpoiltRunnerIsReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		op    string
		fault bench.Fault
		err   error
	}{
		"crash":         {string(protocol.Run), bench.FaultCrash, &worker.ExitError{}},
		"hang":          {string(protocol.Run), bench.FaultHang, &worker.TimeoutError{}},
		"broken device": {string(protocol.Unload), "", &worker.PythonError{}},
		"patch":         {string(protocol.Unload), "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := scriptTrials(t, map[string]scriptedKernel{"bad": takes(1), "next": takes(1)})
			s.answer = func(p *keptProcess, op string, reply any) (bool, error) {
				if traces, ok := reply.(*protocol.Traces); ok && p.file == "bad" {
					traces.Patched = []string{"torch.sin"}
				}
				return p.file == "bad" && op == c.op, c.err
			}
			s.try("bad", c.fault)
			if s.try("next", ""); !s.holders("bad")[0].ended || len(s.holders("next")[0].held) != 1 {
				t.Errorf("the next variant ran after %v", s.holders("next")[0].held)
			}
		})
	}
}

func TestHangIsFoundSoonOnceTrialsAreKnownToBeQuick(t *testing.T) {
	s := scriptTrials(t, map[string]scriptedKernel{"first": takes(0.1), "stuck": takes(0.1)})
	s.answer = func(p *keptProcess, op string, _ any) (bool, error) {
		return p.file == "stuck" && op == string(protocol.Run), &worker.TimeoutError{After: p.limits.Quiet}
	}
	s.try("first", "")
	s.try("stuck", bench.FaultHang)
	for _, p := range s.holders("stuck") {
		if p.limits.Quiet < leastPatience || p.limits.Quiet > leastPatience+time.Second {
			t.Errorf("it was given %s", p.limits.Quiet)
		}
	}
}

func TestBuildersOpenTheDeviceOnlyIfTheRunnerHasToCompile(t *testing.T) {
	for _, compileMS := range []float64{0, 5000} {
		t.Run(fmt.Sprint(compileMS), func(t *testing.T) {
			compiling := scriptedKernel{ms: func(call scriptedCall) float64 {
				if call.number == 1 {
					return 1 + compileMS
				}
				return 1
			}}
			s := scriptTrials(t, map[string]scriptedKernel{"first": compiling, "next": takes(1)})
			s.try("first", "")
			s.try("next", "")
			if onDevice := len(s.holders("next")) > 1; onDevice != (compileMS > 0) || s.bare[0].ended != onDevice {
				t.Errorf("the next variant was built on the device: %v", onDevice)
			}
		})
	}
}

func TestComparisonsShareProcessesExceptWithTheBest(t *testing.T) {
	variants := map[string]scriptedKernel{"best": takes(1)}
	for i := range 8 {
		variants[fmt.Sprint("behind", i)] = takes(1.03)
	}
	s := scriptTrials(t, variants)
	for _, name := range slices.Sorted(maps.Keys(variants))[:8] {
		if m := s.compare(name, "best"); m.Comparison.Outcome != stats.Regression || len(s.holders(name)) != 1+stats.WavePairs {
			t.Errorf("%s: %s, in %d processes", name, m.Reason, len(s.holders(name)))
		}
	}
	for _, p := range s.holders("best") {
		if len(slices.Compact(p.held)) != 1 {
			t.Errorf("a process of the best held %v", p.held)
		}
	}
	if len(s.processes) != 3+2*stats.WavePairs {
		t.Errorf("eight comparisons took %d processes", len(s.processes))
	}
}

func TestComparisonsGainOrFaultStandsOnlyInProcessesOfItsOwn(t *testing.T) {
	for name, shared := range map[string]scriptedKernel{"gain": takes(0.5), "fault": alwaysWrong(1)} {
		t.Run(name, func(t *testing.T) {
			s := scriptTrials(t, map[string]scriptedKernel{"best": takes(1), "earlier": takes(1.03), "same": takes(1)})
			s.answer = func(p *keptProcess, op string, _ any) (bool, error) {
				if op == string(protocol.Run) && p.file == "same" && slices.Contains(p.held, "earlier") {
					p.kernel = shared
				}
				return false, nil
			}
			s.compare("earlier", "best")
			if m := s.compare("same", "best"); m.Failed() || m.Comparison.Outcome != stats.NoChange {
				t.Error(m.Reason)
			}
		})
	}
}

func TestTurnsKeepTheDeviceToOne(t *testing.T) {
	for _, apart := range []bool{false, true} {
		turns := newTurns(3, apart)
		var building, timing atomic.Int32
		take := func(wait func(context.Context) (func(), error), count *atomic.Int32) {
			done, _ := wait(t.Context())
			defer done()
			count.Add(1)
			defer count.Add(-1)
			time.Sleep(100 * time.Microsecond)
			if b, d := building.Load(), timing.Load(); b > 3 || d > 1 || apart && b > 0 && d > 0 {
				t.Errorf("apart: %v; %d build while %d are timed", apart, b, d)
			}
		}
		var group sync.WaitGroup
		for range 50 {
			group.Go(func() { take(turns.toBuild, &building); take(turns.toTime, &timing) })
		}
		group.Wait()
	}
}

func TestWaitForATurnEndsWithItsContext(t *testing.T) {
	turns := newTurns(1, true)
	done, _ := turns.toTime(t.Context())
	for _, wait := range []func(context.Context) (func(), error){turns.toTime, turns.toBuild} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		if _, err := wait(ctx); err == nil {
			t.Error("got a turn while the device was taken")
		}
		cancel()
	}
	done()
	if _, err := turns.toBuild(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestTrialsLeaveLargeChecksToTheFullMeasurement(t *testing.T) {
	wrongOn := func(workload string, ms float64) scriptedKernel {
		kernel := takes(ms)
		kernel.wrong = func(c scriptedCall) bool { return c.workload == workload }
		return kernel
	}
	s := scriptTrials(t, map[string]scriptedKernel{"right": takes(1), "odd": wrongOn("check-odd", 2), "large": wrongOn("check-large", 0.5)}, func(s *script, job *bench.Job) {
		s.callBytes = map[string]int64{"check-large": 6 << 30, "first": 3 << 30, "second": 3 << 30, "third": 1 << 30}
		job.Settings.Workloads = []spec.Workload{{Name: "check-odd"}, {Name: "check-large"}, {Name: "first"}, {Name: "second"}, {Name: "third"}}
		job.Settings.Goals = spec.Goals{{Match: "check-*", Role: spec.RoleCheck}}
	})
	s.try("right", "")
	s.try("odd", bench.FaultWrong)
	s.try("large", "")
	// A quarter of 80 GiB keeps 5 GiB of calls.
	if kept := s.script.prepares[len(s.script.prepares)-1].Keep; !slices.Equal(kept, []string{"check-odd", "first", "third"}) {
		t.Errorf("the judge keeps %v", kept)
	}
	wantText(t, s.compare("large", "right").Reason, "workload check-large: ")
	if last := s.script.prepares[len(s.script.prepares)-1]; last.Workload != "check-large" || len(last.Keep) > 0 {
		t.Errorf("the judge keeps %v beside %s", last.Keep, last.Workload)
	}
}
