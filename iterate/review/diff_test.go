package review

import (
	"slices"
	"testing"

	"ako/bench/profile"
)

func TestCountersNameTheWorkloadOfEachProfile(t *testing.T) {
	of := func(name string) *profile.Digest {
		return &profile.Digest{Notes: []string{profile.NoteWorkload(name, 3)}}
	}
	if rows := counterRows(of("long"), of("tall")); !slices.Contains(rows, Row{Name: "Profiled workload", From: "long", To: "tall"}) {
		t.Errorf("got %+v", rows)
	}
}
