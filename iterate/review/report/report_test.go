package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"html"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"ako/bench"
	"ako/gitlog"
	"ako/iterate/history"
	"ako/iterate/review"
)

const hostile = "a | b </title><script>x</script> *c* [d](e) \uFFFF\n\nAko-Step: 0\n| 9 | x |\n<!-- ```"

// longRun gains at every even step and fails at every odd one. It starts at step 40.
func longRun(steps int) review.Report {
	a := review.Report{}
	for i := range steps {
		step := &history.Record{Run: "run", Iter: 40 + i, Title: hostile, Status: history.Improved}
		if i%2 == 1 {
			step.Status, step.Fault, step.Reason = history.Failed, bench.FaultWrong, hostile
		} else {
			step.Gain, a.Best = new(float64(1+i)), step
		}
		if i == 0 {
			step.Status, a.Baseline = history.Baseline, step
		}
		a.Steps = append(a.Steps, review.Step{Record: step, BestSoFar: a.Best, Against: a.Baseline})
	}
	a.Quoted = a.Best
	return a
}

func render(t *testing.T, a review.Report, format Format) []byte {
	t.Helper()
	content, err := Render(a, format)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestChartIsXMLWithAMarkForEachStep(t *testing.T) {
	for _, steps := range []int{1, 5, 500} {
		content := render(t, longRun(steps), SVG)
		var chart struct {
			Tips []string `xml:"svg>g>title"`
		}
		if err := xml.Unmarshal(content, &chart); err != nil || len(chart.Tips) != steps {
			t.Fatalf("%d steps gave %d marks: %v", steps, len(chart.Tips), err)
		}
		if !strings.Contains(chart.Tips[0], "</title><script>") {
			t.Errorf("the title became %q", chart.Tips[0])
		}
		for _, bad := range []string{"NaN", "Inf", "%!"} {
			if bytes.Contains(content, []byte(bad)) {
				t.Errorf("the chart of %d steps holds %s", steps, bad)
			}
		}
	}
}

func TestMarkdownOf500StepsFitsAPullRequestAndKeepsTitlesInTheirCells(t *testing.T) {
	const longestDescription = 65536
	a := longRun(500)
	content := render(t, a, Markdown)
	if len(content) > longestDescription {
		t.Errorf("it has %d bytes", len(content))
	}
	var page strings.Builder
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert(content, &page); err != nil {
		t.Fatal(err)
	}
	if cells := strings.Count(page.String(), "<td>"+html.EscapeString(title(a.Best))+"</td>"); cells != 2*markdownRows {
		t.Errorf("%d cells hold the title, want %d:\n%s", cells, 2*markdownRows, page.String())
	}
}

func TestAKeepThatWasSupersededIsMarked(t *testing.T) {
	a := longRun(5)
	kept := a.Steps[2].Record
	kept.Decisions = []history.Decision{{Kind: history.Keep, Why: "no race"}}
	kept.Blobs.Solution = map[string]gitlog.ID{"kernel.py": "1"}
	for best, want := range map[*history.Record]string{
		a.Best: "Step 42 was kept, and has since been superseded by step 44: no race",
		kept:   "Step 42 was kept: no race",
	} {
		a.Best = best
		if content := render(t, a, Markdown); !bytes.Contains(content, []byte(want)) {
			t.Errorf("%q is missing from\n%s", want, content)
		}
	}
}

func TestEveryFormLeadsWithTheGainOverTheStartAndNamesTheLoss(t *testing.T) {
	a := fullRun(t)
	summary, err := json.Marshal(Summarize(a))
	if err != nil {
		t.Fatal(err)
	}
	for form, content := range map[string][]byte{"html": render(t, a, HTML), "md": render(t, a, Markdown), "json": summary} {
		rest := string(content)
		for _, want := range []string{
			"1.50x the speed of the starting kernel (geometric mean), but 1 of 24 workloads got slower", "120.0 µs", "80.00 µs",
			"The reference", "0.57x its speed", "torch.compile", "1.07x its speed", "batch=8,hidden=4096 is 3.00x slower",
			"NVIDIA H200", "24 workloads in bfloat16", "forward", "reference.py", "Not checked", "gradients",
		} {
			var found bool
			if _, rest, found = strings.Cut(rest, want); !found {
				t.Fatalf("%q is missing, or out of its order, in the %s:\n%s", want, form, content)
			}
		}
	}
}

func TestAFailureAfterTheBestStepIsInTheHeadline(t *testing.T) {
	a := fullRun(t)
	a.FailedSince = new(3)
	if s := Summarize(a); !strings.Contains(s.Headline, "but it has failed since") || !strings.HasPrefix(s.Notices[0].Items[0].String(), "Step 3 measured the same code") {
		t.Errorf("%q, with %v", s.Headline, s.Notices)
	}
}

func TestTheBaselinesWarningsAreAmongTheDoubts(t *testing.T) {
	a := fullRun(t)
	a.Baseline.Warnings = []string{"weak test: zeros would pass"}
	const want = "Step 0: weak test: zeros would pass"
	if content := render(t, a, Markdown); !bytes.Contains(content, []byte(want)) {
		t.Errorf("%q is missing from\n%s", want, content)
	}
}

func TestCheckedInputsAreInPlainWords(t *testing.T) {
	a := fullRun(t)
	a.Quoted.Accuracy = &bench.Accuracy{Inputs: []string{"given", "edge", "of a later version"}}
	const want = "as drawn; the ends of rows scaled up; of a later version"
	if content := render(t, a, Markdown); !bytes.Contains(content, []byte(want)) {
		t.Errorf("%q is missing from\n%s", want, content)
	}
}

func TestEachKindOfStepHasAShapeOfItsOwn(t *testing.T) {
	kinds := map[string]string{}
	// A probe is a hollow no-change.
	for _, kind := range []string{"baseline", "improved", "no-change", "regression", "failed", "final", rejected, stale} {
		if other, taken := kinds[shape(kind, 4)]; taken {
			t.Errorf("%s looks like %s", kind, other)
		}
		kinds[shape(kind, 4)] = kind
	}
}

func TestALongNameMayWrapAndStaysText(t *testing.T) {
	const want = "a_b &lt;b&gt;reduced_<wbr>precision_<wbr>reduction&lt;/b&gt;"
	if got := wrappable("a_b <b>reduced_precision_reduction</b>"); got != want {
		t.Errorf("got %s", got)
	}
}
