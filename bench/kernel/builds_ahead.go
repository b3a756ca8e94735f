package kernel

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"sync"

	"ako/bench/base/proc"
	"ako/bench/spec"
)

// With fewer workloads than this, waiting for builders could cost more than they save.
const leastBuiltAhead = 4

// buildsAhead compiles a Triton candidate for all workloads at once, which the runner would do one after another.
// How each workload is called comes from an earlier measurement. If that is out of date, the builds are only wasted.
type buildsAhead struct {
	// file holds calls between measurements. It is empty where nothing is built ahead.
	file    proc.CacheFile
	calls   map[string]firstCall
	learnt  bool
	running sync.WaitGroup
	cancel  context.CancelFunc
}

// buildAhead starts the builders. Trials have their own.
func (s *Session) buildAhead(ctx context.Context) *buildsAhead {
	a := &buildsAhead{calls: map[string]firstCall{}}
	if ctx, a.cancel = context.WithCancel(ctx); s.pool != nil || !s.onGPU() || len(s.workloads) < leastBuiltAhead {
		return a
	}
	a.file = callsFile(s.job.Problem.Reference, s.job.Settings)
	a.file.Load(&a.calls)
	if source, _ := os.ReadFile(s.job.Candidate.Source.Path()); !bytes.Contains(source, []byte("triton")) {
		return a
	}
	shares := make([][]firstCall, builderCount(false))
	// The runner compiles for the first itself.
	for i, shape := range s.workloads.inOrder(s.result.Screened)[1:] {
		if call, ok := a.calls[shape.Name]; ok {
			shares[i%len(shares)] = append(shares[i%len(shares)], call)
		}
	}
	for _, calls := range shares {
		if b := (&builders{fork: s.forkBuilder, host: s.host}); len(calls) > 0 {
			side := s.newSide(roleCandidate)
			a.running.Go(func() {
				b.build(ctx, side, calls)
				b.close()
			})
		}
	}
	return a
}

func callsFile(reference spec.Source, settings spec.Settings) proc.CacheFile {
	dir, err := proc.PrivateDir()
	if err != nil {
		return ""
	}
	source, _ := os.ReadFile(reference.Path())
	return proc.CacheFileIn(filepath.Join(dir, "calls"), source, settings)
}

// note learns how a workload that has been checked is called.
func (a *buildsAhead) note(w *workload) {
	if _, known := a.calls[w.Name]; a.file != "" && !known && w.staged != nil {
		a.calls[w.Name], a.learnt = firstCall{w.problem, w.staged}, true
	}
}

// wait returns once the builders are done, so that they disturb no timing.
func (a *buildsAhead) wait() { a.running.Wait() }

// close ends the builders, and stores the calls if it can.
func (a *buildsAhead) close() {
	a.cancel()
	a.running.Wait()
	if a.learnt {
		a.file.Store(a.calls)
	}
}
