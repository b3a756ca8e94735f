package load

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// busiestSecond counts token chunks in whole seconds from the first request on.
func busiestSecond(replies []reply) float64 {
	if len(replies) == 0 {
		return 0
	}
	first := slices.MinFunc(replies, func(a, b reply) int { return a.start.Compare(b.start) }).start
	seconds := map[time.Duration]float64{}
	for _, r := range replies {
		for _, chunk := range r.chunks {
			seconds[(r.start.Sub(first)+chunk)/time.Second]++
		}
	}
	return slices.Max(slices.Collect(maps.Values(seconds)))
}

func mostInFlight(replies []reply) (most float64) {
	type change struct {
		at time.Time
		by float64
	}
	var changes []change
	for _, r := range replies {
		changes = append(changes, change{r.start, 1}, change{r.start.Add(r.e2el()), -1})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.by, b.by)) })
	var now float64
	for _, c := range changes {
		now += c.by
		most = max(most, now)
	}
	return most
}
