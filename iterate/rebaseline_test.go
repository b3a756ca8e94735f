package iterate

import (
	"context"
	"strings"
	"testing"

	"ako/bench"
	"ako/bench/stats"
	"ako/workspace"
)

func TestBaselineThatIsTheReferenceHasToTakeItsTime(t *testing.T) {
	for _, c := range []struct {
		speedup   float64
		reference string
		doubted   bool
	}{{0.14, "", true}, {3, "", true}, {1.3, "", false}, {0.14, "other.py", false}} {
		f := newFixture(t, t.TempDir())
		f.write("other.py", kernel(14))
		f.backend().measure = func(ctx context.Context, job bench.Job, events bench.Events) (bench.Measurement, error) {
			m, err := fakeMeasure(ctx, job, events)
			m.Speedup, m.SpeedupCI = &c.speedup, &stats.Interval{c.speedup / 1.1, c.speedup * 1.1}
			return m, err
		}
		opened, err := f.init(func(config *workspace.Config) { config.Reference = c.reference })
		f.check(err)
		if doubted := strings.Contains(strings.Join(opened.Warnings, "\n"), "a copy of the reference, yet"); doubted != c.doubted {
			t.Errorf("at %gx against %q, the warnings are %q", c.speedup, c.reference, opened.Warnings)
		}
	}
}
