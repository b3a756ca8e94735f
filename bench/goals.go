package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"ako/bench/spec"
	"ako/bench/stats"
)

// Aim gives the metric its role, its direction and its target. A figure of which
// nobody says whether more is better is only recorded. CheckGoals reports what does not fit.
func (m *Metric) Aim(goals spec.Goals) {
	goal := goals.For(m.Name)
	m.Role, m.Weight, m.TargetMet = goal.Role, goal.Weight, nil
	if m.Unit != "ms" {
		m.Better = cmp.Or(goal.Better, m.Better)
	}
	if m.Better == "" {
		m.Role = spec.RoleInfo
	}
	if m.Target, _ = goal.TargetIn(m.Unit); m.Target != nil && m.Better != "" {
		m.TargetMet = new(m.Value == *m.Target || (m.Value > *m.Target) == (m.Better == spec.Higher))
	}
}

// CheckGoals returns a *spec.SettingError for a goal that the measurement cannot honour.
func CheckGoals(goals spec.Goals, m Measurement) error {
	problem := func(format string, args ...any) error {
		return &spec.SettingError{Key: "goals", Problem: fmt.Sprintf(format, args...)}
	}
	metrics := m.Metrics
	names := append(Names(metrics), m.Checked...)
	for _, goal := range goals {
		if !spec.MatchesAny(goal.Match, names) {
			return problem("%q matches no workload or metric; there are %s", goal.Match, strings.Join(names, ", "))
		}
	}
	for _, metric := range metrics {
		goal := goals.For(metric.Name)
		if _, err := goal.TargetIn(metric.Unit); err != nil {
			return err
		}
		if goal.Better == spec.Higher && metric.Better != spec.Higher {
			return problem("%s is a time, so higher cannot be better", metric.Name)
		}
		if metric.Better == "" && goal.Role != spec.RoleInfo && goal != (spec.Goal{Match: metric.Name}) {
			return problem("nothing says whether more of %s is better; give --higher or --lower, or `better` among the goals", metric.Name)
		}
	}
	if !slices.ContainsFunc(RolesOf(metrics), func(role stats.Role) bool { return role.Weight > 0 }) {
		return problem("every figure is a guard or for information, so nothing could improve")
	}
	return nil
}

// Names returns the names of metrics, in order.
func Names(metrics []Metric) (names []string) {
	for _, metric := range metrics {
		names = append(names, metric.Name)
	}
	return names
}

// Judged leaves out the metrics that are only recorded.
func Judged(metrics []Metric) []Metric {
	return slices.DeleteFunc(slices.Clone(metrics), func(m Metric) bool { return m.Role == spec.RoleInfo })
}

// RolesOf returns each metric's part in the verdict.
func RolesOf(metrics []Metric) stats.Roles {
	anyPrimary := slices.ContainsFunc(metrics, func(m Metric) bool { return m.Role == spec.RolePrimary })
	roles := make(stats.Roles, len(metrics))
	for i, m := range metrics {
		roles[i] = stats.Role{Guard: m.Role == spec.RoleGuard, Higher: m.Better == spec.Higher}
		if m.Role == spec.RolePrimary || !anyPrimary && m.Role != spec.RoleGuard && m.Role != spec.RoleInfo {
			roles[i].Weight = cmp.Or(m.Weight, 1)
		}
	}
	return roles
}

// MetricNamed returns the zero Metric if there is none of that name.
func MetricNamed(metrics []Metric, name string) Metric {
	if i := slices.IndexFunc(metrics, func(m Metric) bool { return m.Name == name }); i >= 0 {
		return metrics[i]
	}
	return Metric{}
}

// Unpaired sets the samples of fresh, which are all to be judged, against those of the same names in stored.
func Unpaired(stored, fresh []Metric, minEffect float64) stats.Unpaired {
	u := stats.Unpaired{Names: Names(fresh), Roles: RolesOf(fresh), MinEffect: minEffect}
	for _, metric := range fresh {
		u.Stored, u.Candidate = append(u.Stored, MetricNamed(stored, metric.Name).Samples), append(u.Candidate, metric.Samples)
	}
	return u
}

// CompareRecorded compares two measurements taken at different times, or returns nil if their figures do not match up.
// Without a harness's samples it goes by their intervals, which confirms nothing.
func CompareRecorded(earlier, later Measurement, minEffect float64) *stats.Comparison {
	metrics := Judged(later.Metrics)
	if len(metrics) == 0 {
		return nil
	}
	var changes []stats.Change
	sampled := true
	first := MetricNamed(earlier.Metrics, metrics[0].Name)
	for _, now := range metrics {
		then := MetricNamed(earlier.Metrics, now.Name)
		if then.Unit != now.Unit || then.Value <= 0 || now.Value <= 0 {
			return nil
		}
		sampled = sampled && then.HasSamples(len(first.Samples)) && now.HasSamples(len(metrics[0].Samples))
		ratio := then.Value / now.Value
		if now.Better == spec.Higher {
			ratio = 1 / ratio
		}
		changes = append(changes, stats.ByIntervals(now.Name, ratio, then.Interval, now.Interval, minEffect))
	}
	if sampled {
		return new(Unpaired(earlier.Metrics, metrics, minEffect).Compare())
	}
	roles := RolesOf(metrics)
	comparison := roles.Combine(roles.Overall(changes), changes)
	comparison.Confirmed = false
	for i := range comparison.Workloads {
		comparison.Workloads[i].Confirmed = false
	}
	return &comparison
}

// HasSamples reports whether there are count samples that can be compared with. A record is a file that anyone can edit.
func (m Metric) HasSamples(count int) bool {
	const mostRuns = 200
	return count > 0 && count <= mostRuns && len(m.Samples) == count &&
		(m.Role == spec.RoleInfo || !slices.ContainsFunc(m.Samples, func(sample float64) bool { return sample <= 0 }))
}

// DescribeWorkloads words the workloads that gained or lost, to follow the verdict on them all.
func DescribeWorkloads(c stats.Comparison, metrics []Metric) string {
	const named = 3 // The comparison lists them all.
	var text strings.Builder
	for _, way := range []struct {
		outcome     stats.Outcome
		time, other string
	}{{stats.Improved, "faster", "better"}, {stats.Regression, "slower", "worse"}} {
		changes, word := c.Showing(way.outcome), way.time
		slices.SortStableFunc(changes, func(a, b stats.Change) int {
			return cmp.Compare(math.Abs(math.Log(b.Ratio)), math.Abs(math.Log(a.Ratio)))
		})
		var parts []string
		for _, change := range changes[:min(len(changes), named)] {
			metric, name := MetricNamed(metrics, change.Name), change.Name
			if metric.Unit != "ms" {
				word = way.other
			}
			if metric.Role == spec.RoleGuard {
				name = "the guard " + name
			}
			parts = append(parts, fmt.Sprintf("%s (%.3fx)", name, change.Ratio))
		}
		if len(parts) > 0 {
			fmt.Fprintf(&text, "; %s on %s", word, strings.Join(parts, ", "))
		}
		if len(changes) > named {
			fmt.Fprintf(&text, " and %d more", len(changes)-named)
		}
	}
	return text.String()
}
