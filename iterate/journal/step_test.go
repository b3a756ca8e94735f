package journal

import (
	"fmt"
	"strings"
	"testing"

	"ako/bench/profile"
	"ako/gitlog"
	"ako/iterate/history"
)

func FuzzDecodeRecord(f *testing.F) {
	f.Add([]byte(`{"format": 1, "iter": 3, "status": "improved", "blobs": {"solution": {"a": "b"}}}`))
	f.Add([]byte(`{"format": 1, "iter": 3, "status": "improved", "blobs": {"solution": {"../a": "b"}}}`))
	f.Add([]byte(`{"format": 1, "iter": 3, "status": "final", "commit": "forged", "runtime_ms": -1, "speedup": 0}`))
	f.Add([]byte(`{"format": 1, "iter": 4, "status": "improved"}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		record, err := history.Decode(content, 3)
		if err != nil {
			return
		}
		if record.Iter != 3 || record.Commit != nil || record.Summary() == "" || len(StepFacts(record)) == 0 {
			t.Fatalf("accepted %+v", record)
		}
		for name := range record.Blobs.SolutionEntries() {
			if gitlog.CheckPath(name) != nil {
				t.Fatalf("accepted the path %q", name)
			}
		}
	})
}

func TestOnlyTheWorkloadsNoteIsRepeated(t *testing.T) {
	digest := &profile.Digest{Tool: "ncu", Notes: []string{"a note on the profiler", profile.WorkloadNote + "large, one of 7"}}
	records := []history.Record{{Iter: 0}, {Iter: 1}}
	records[0].Profile, records[1].Profile = digest, digest
	facts := fmt.Sprint(ProfileFacts(history.History{Records: records}, records[1]))
	if strings.Contains(facts, digest.Notes[0]) || !strings.Contains(facts, digest.Notes[1]) {
		t.Error(facts)
	}
}
