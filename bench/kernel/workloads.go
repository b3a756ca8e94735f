package kernel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/kernel/protocol"
	"ako/bench/spec"
)

// workloadList is the workloads of a job, in their order.
type workloadList []spec.Workload

// listWorkloads returns those of get_workloads, and then those that only the settings name.
func (s *Session) listWorkloads(ctx context.Context) ([]spec.Workload, error) {
	names, err := askDuring(ctx, s.judge, stageLoad, protocol.Workloads, protocol.WorkloadsArgs{Inputs: s.job.Problem.Inputs}, s.judge.watched(0))
	if err != nil {
		return nil, err
	}
	var workloads []spec.Workload
	for _, name := range names {
		workloads = append(workloads, spec.Workload{Name: name})
	}
	for _, workload := range s.job.Settings.Workloads {
		if i := slices.Index(names, workload.Name); i >= 0 {
			workloads[i] = workload
		} else {
			workloads, names = append(workloads, workload), append(names, workload.Name)
		}
	}
	if len(workloads) == 0 {
		workloads, names = []spec.Workload{{Name: bench.DefaultWorkload}}, []string{bench.DefaultWorkload}
	}
	if len(workloads) > spec.MaxWorkloads {
		return nil, fmt.Errorf("there are %d workloads, and %d is the most", len(workloads), spec.MaxWorkloads)
	}
	only := s.job.Mode.Only
	for _, pattern := range only {
		if !spec.MatchesAny(pattern, names) {
			return nil, fmt.Errorf("there is no workload %q; there are %s", pattern, plain.ListFirst(names, bench.FewWorkloads))
		}
	}
	workloads = slices.DeleteFunc(workloads, func(w spec.Workload) bool {
		return len(only) > 0 && !slices.ContainsFunc(only, func(pattern string) bool { return spec.Matches(pattern, w.Name) })
	})
	return workloads, checkRoles(s.job.Settings.Goals, names, workloads)
}

// checkRoles refuses a role check that fits none of the names, or leaves none of the chosen workloads to time.
func checkRoles(goals spec.Goals, names []string, chosen []spec.Workload) error {
	for _, goal := range goals {
		if goal.Role == spec.RoleCheck && !spec.MatchesAny(goal.Match, names) {
			return &spec.SettingError{Key: "goals", Problem: fmt.Sprintf("%q, which is only to be checked, matches no workload; there are %s", goal.Match, plain.ListFirst(names, bench.FewWorkloads))}
		}
	}
	if !slices.ContainsFunc(chosen, func(w spec.Workload) bool { return !goals.OnlyChecks(w.Name) }) {
		return &spec.SettingError{Key: "goals", Problem: "every workload has the role check, so nothing is left to time; add a workload, or narrow --check-only"}
	}
	return nil
}

// timed leaves out those that are only checked.
func (l workloadList) timed(goals spec.Goals) workloadList {
	return slices.DeleteFunc(slices.Clone(l), func(w spec.Workload) bool { return goals.OnlyChecks(w.Name) })
}

func (s *Session) timedWorkloads() workloadList { return s.workloads.timed(s.job.Settings.Goals) }

// measureWorkloads measures one after the other, in the same processes for as long as memory allows.
// It stops after a screen that shows no gain.
func (s *Session) measureWorkloads(ctx context.Context, sides []*side) (timers []*timer, err error) {
	var shared sharedMemory
	s.rivals = newRivals(s.job)
	memcheck := &memchecker{s: s}
	defer memcheck.warn()
	defer func() {
		// Replacing the fresh processes keeps the driver busy for seconds, which would slow the profile down.
		if err != nil || len(s.fresh) == 0 {
			s.releaseSpares()
		}
	}()
	s.result.Screened = s.workloads.chooseScreen(s.recordedBest(), s.job.Mode, s.job.Settings.Goals)
	ahead := s.buildAhead(ctx)
	defer ahead.close()
	for i, shape := range s.workloads.inOrder(s.result.Screened) {
		if s.endsAtScreen(i, timers) {
			break
		}
		s.releaseSpares()
		retire(s.fresh)
		if shared.bytes*leakShare > s.host.Device.Memory-s.host.Device.Taken || sides[1].process.Ended() {
			if sides, err = s.reopen(ctx, sides); err != nil {
				return nil, err
			}
			shared = sharedMemory{}
		}
		w := s.newWorkload(shape, sides)
		if len(s.workloads) > 1 {
			w.label = fmt.Sprintf(" %s (%d of %d)", shape.Name, i+1, len(s.workloads))
		}
		s.latest = w
		t := &timer{w: w, checker: &checker{w: w}}
		if err = w.prepare(ctx, sides); err == nil {
			err = s.measureWorkload(ctx, t, memcheck, ahead)
		}
		if fault, ok := errors.AsType[*faultError](err); ok {
			fault = &faultError{fault.fault, w.prefix() + fault.reason}
			s.failure = &Failure{CheckResult: fault.result(), Tries: 1, BadAccess: memcheck.found, w: w, on: t.checker.failedOn, scratch: t.checker.contract.scratch()}
			return nil, fault
		} else if err != nil {
			return nil, fmt.Errorf("%s%w", w.prefix(), err)
		}
		if shared.add(w); w.isTimed() {
			timers = append(timers, t)
		} else if s.wrong == nil {
			s.result.Checked = append(s.result.Checked, shape.Name)
		}
	}
	return timers, nil
}

func (s *Session) measureWorkload(ctx context.Context, t *timer, memcheck *memchecker, ahead *buildsAhead) error {
	timed := t.w.isTimed()
	err := t.checker.check(ctx)
	if ahead.note(t.w); err == nil && timed {
		ahead.wait()
		err = t.checker.withAdvice(ctx, t.time(ctx))
	}
	if err == nil {
		err = memcheck.check(ctx, t.w)
	}
	if err == nil && timed {
		err = s.rivals.time(ctx, t)
	}
	return err
}
