package kernel

import (
	"cmp"
	"fmt"
	"slices"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/spec"
	"ako/bench/stats"
)

const (
	// A screen takes this many of the workloads in the score, and of each other role that bears on a verdict.
	screenScored, screenOthers = 12, 3
	// With this many gains confirmed, a further one that is plain at the first look gets no fresh processes.
	enoughGains = 3
)

func (l workloadList) hasMany() bool { return len(l) > bench.FewWorkloads }

// chooseScreen returns the workloads to measure first, or nil to go through all in their order.
func (l workloadList) chooseScreen(best *bench.Measurement, mode bench.Mode, goals spec.Goals) *bench.Screen {
	if !mode.Screen || best == nil || len(best.Metrics) <= bench.FewWorkloads || len(mode.Only) > 0 || !slices.Equal(bench.Names(best.Metrics), namesOf(l.timed(goals))) {
		return nil
	}
	var scored, guards, others []bench.Metric
	for i, role := range bench.RolesOf(best.Metrics) {
		switch metric := best.Metrics[i]; {
		case role.Weight > 0:
			scored = append(scored, metric)
		case role.Guard:
			guards = append(guards, metric)
		case metric.Role != spec.RoleInfo:
			others = append(others, metric)
		}
	}
	if len(scored) == 0 {
		return nil
	}
	checked := slices.DeleteFunc(namesOf(l), func(name string) bool { return !goals.OnlyChecks(name) })
	chosen := slices.Concat(evenly(checked, screenOthers), byTime(scored, screenScored), byTime(guards, screenOthers), byTime(others, screenOthers))
	if heaviest := slices.MaxFunc(scored, func(a, b bench.Metric) int { return cmp.Compare(a.Weight, b.Weight) }); heaviest.Weight > 1 {
		chosen = plain.AppendNew(chosen, heaviest.Name)
	}
	if len(chosen) == len(l) {
		return nil
	}
	return &bench.Screen{Workloads: chosen, Of: len(l)}
}

func namesOf(workloads []spec.Workload) (names []string) {
	for _, workload := range workloads {
		names = append(names, workload.Name)
	}
	return names
}

// byTime names count of the metrics, from the shortest to the longest.
func byTime(metrics []bench.Metric, count int) []string {
	slices.SortStableFunc(metrics, func(a, b bench.Metric) int { return cmp.Compare(a.Value, b.Value) })
	return evenly(bench.Names(metrics), count)
}

// evenly picks count of the names at equal distances, the first and the last among them.
func evenly(names []string, count int) (picked []string) {
	if len(names) <= count {
		return names
	}
	for i := range count {
		picked = append(picked, names[i*(len(names)-1)/(count-1)])
	}
	return picked
}

// inOrder returns the workloads with those of the screen first.
func (l workloadList) inOrder(screen *bench.Screen) []spec.Workload {
	if screen == nil {
		return l
	}
	var first, rest []spec.Workload
	for _, workload := range l {
		if slices.Contains(screen.Workloads, workload.Name) {
			first = append(first, workload)
		} else {
			rest = append(rest, workload)
		}
	}
	return append(first, rest...)
}

// endsAtScreen reports whether to stop after so many workloads. A measurement that goes past its screen is no longer a screened one.
func (s *Session) endsAtScreen(done int, timers []*timer) bool {
	if screen := s.result.Screened; screen == nil || done < len(screen.Workloads) {
		return false
	}
	if mayGain(timers, s.job.Settings.Goals) {
		s.result.Screened = nil
	}
	return s.result.Screened != nil
}

// mayGain reports whether the workloads so far leave a gain open. Each is still tested once, at its share
// of the rate for all, so stopping here can only take gains away.
func mayGain(timers []*timer, goals spec.Goals) (open bool) {
	for _, t := range timers {
		switch change := t.change; {
		case goals.For(t.w.Name).Role != spec.RoleGuard:
			open = open || change.Outcome == stats.Improved || !change.Confirmed && change.Ratio > 1
		case change.Outcome == stats.Regression && change.Confirmed:
			return false
		}
	}
	return open
}

// noteGain counts a workload's confirmed gain, if it is in the score.
func (s *Session) noteGain(t *timer) {
	goals := s.job.Settings.Goals
	anyPrimary := slices.ContainsFunc(goals, func(g spec.Goal) bool { return g.Role == spec.RolePrimary })
	role := cmp.Or(goals.For(t.w.Name).Role, spec.RoleWeighted)
	if t.change.Outcome == stats.Improved && (role == spec.RolePrimary || role == spec.RoleWeighted && !anyPrimary) {
		s.gains++
	}
}

func (s *Session) hasEnoughGains() bool { return s.workloads.hasMany() && s.gains >= enoughGains }

// learnsSpread reports whether a baseline times this workload against itself. The others keep the assumed deviation.
func (t *timer) learnsSpread() bool {
	return slices.Contains(evenly(namesOf(t.w.s.timedWorkloads()), bench.FewWorkloads), t.w.Name)
}

// concludeMany puts the figures in the order of the workloads, and takes the means out of a measurement that stopped at its screen.
func (l workloadList) concludeMany(m *bench.Measurement) {
	place := map[string]int{}
	for i, workload := range l {
		place[workload.Name] = i
	}
	slices.SortFunc(m.Metrics, func(a, b bench.Metric) int { return place[a.Name] - place[b.Name] })
	slices.SortFunc(m.Checked, func(a, b string) int { return place[a] - place[b] })
	if m.Comparison != nil {
		slices.SortFunc(m.Comparison.Workloads, func(a, b stats.Change) int { return place[a.Name] - place[b.Name] })
		unconfirmed := slices.DeleteFunc(slices.Clone(m.Comparison.Workloads), func(c stats.Change) bool { return c.Confirmed || c.Outcome != stats.Improved })
		if len(unconfirmed) > 0 {
			m.Reason += fmt.Sprintf("\nOn %d more it is plainly faster at the first look, which the verdict did not need confirmed.", len(unconfirmed))
		}
	}
	if m.Screened != nil {
		m.RuntimeMS, m.RuntimeCI, m.WallMS, m.RefRuntimeMS, m.Speedup, m.SpeedupCI, m.Versus = nil, nil, nil, nil, nil, nil, nil
		m.Reason = fmt.Sprintf("screened on %s: %s", m.Screened, m.Reason)
	}
}
