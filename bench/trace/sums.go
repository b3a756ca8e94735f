package trace

import (
	"cmp"
	"maps"
	"slices"
)

// sum is kept in whole nanoseconds, so that totals are exact in any order.
type sum struct {
	calls int
	ns    int64
}

func (s sum) plus(more sum) sum { return sum{s.calls + more.calls, s.ns + more.ns} }
func (s sum) asTotal() Total    { return Total{s.calls, microseconds(s.ns)} }

func microseconds(ns int64) float64 { return float64(ns) / 1e3 }

func percent[T int64 | float64](part, whole T) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}

// sums are counts and times by name.
type sums map[string]sum

func (s sums) add(name string, more sum) { s[name] = s[name].plus(more) }

// longestFirst returns the names.
func (s sums) longestFirst() []string {
	return slices.SortedFunc(maps.Keys(s), func(a, b string) int {
		return cmp.Or(cmp.Compare(s[b].ns, s[a].ns), cmp.Compare(a, b))
	})
}

func (s sums) total() (total sum) {
	for _, one := range s {
		total = total.plus(one)
	}
	return total
}
