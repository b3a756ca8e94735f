package review

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/profile"
	"ako/bench/spec"
	"ako/bench/stats"
	"ako/gitlog"
	"ako/iterate/history"
)

// Difference sets two steps side by side.
type Difference struct {
	From history.Brief `json:"from"`
	To   history.Brief `json:"to"`
	// Comparable is false across a rebaseline, and then no row has a Change.
	Comparable bool    `json:"comparable"`
	Rows       []Row   `json:"rows"`
	Files      Changes `json:"files"`
}

// StatusRow names the row with the verdicts as they were recorded.
const StatusRow = "Status"

// Row is one figure of two steps, in words.
type Row struct {
	Name   string `json:"name"`
	From   string `json:"from"`
	To     string `json:"to"`
	Change string `json:"change,omitempty"`
	// Compared is a workload's change, or nil. A figure that is only recorded has it too, and no Change.
	Compared *stats.Change `json:"-"`
	// Unpaired is set where Compared rests on times that ako's engine took apart.
	Unpaired bool `json:"-"`
}

// Diff compares two steps. One alone is set against the step that it had to beat, and none means the start and the best.
func (r *Review) Diff(which ...string) (Difference, error) {
	if len(which) == 0 {
		which = []string{"start", "best"}
	}
	to, err := r.History.Choose(which[len(which)-1])
	if err != nil {
		return Difference{}, err
	}
	from := r.comparedWith(to)
	if len(which) > 1 {
		if from, err = r.History.Choose(which[0]); err != nil {
			return Difference{}, err
		}
	}
	rows := []Row{
		{Name: StatusRow, From: from.Verdict(), To: to.Verdict()},
		{Name: "Runtime", From: plain.Milliseconds(from.RuntimeMS), To: plain.Milliseconds(to.RuntimeMS)},
		{Name: "Speedup", From: plain.Times(from.Speedup), To: plain.Times(to.Speedup)},
	}
	workloads := workloadRows(from, to)
	if len(workloads) == 1 && from.RuntimeMS != nil {
		rows[1].Change, workloads = workloads[0].Change, nil
	}
	rows = slices.Concat(rows, workloads, counterRows(from.Profile, to.Profile))
	today := r.History.Today()
	return Difference{today.Brief(from), today.Brief(to), from.Epoch == to.Epoch, rows, r.changesBetween(from, to)}, nil
}

func workloadRows(from, to *history.Record) (rows []Row) {
	for _, name := range bench.Names(slices.Concat(to.Metrics, from.Metrics)) {
		if slices.ContainsFunc(rows, func(row Row) bool { return row.Name == plain.Line(name) }) {
			continue
		}
		then, now := bench.MetricNamed(from.Metrics, name), bench.MetricNamed(to.Metrics, name)
		if then.Name == "" && from.Screened != nil || now.Name == "" && to.Screened != nil {
			continue
		}
		row := Row{Name: plain.Line(name), From: metricText(then), To: metricText(now)}
		if from.Epoch == to.Epoch && from != to && !from.Failed() && !to.Failed() {
			mark := ""
			if row.Compared = pairedChange(name, from, to); row.Compared == nil {
				row.Compared, mark = metricChange(then, now, to), to.UnpairedMark()
			}
			if row.Unpaired = mark != ""; row.Compared != nil && now.Role != spec.RoleInfo {
				row.Change = fmt.Sprintf("%s, %s%s", plain.Times(&row.Compared.Ratio), row.Compared.Outcome, mark)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func metricText(m bench.Metric) string {
	if m.Name == "" {
		return plain.Missing
	}
	return plain.Quantity(m.Value, m.Unit)
}

// pairedChange returns what step found for a workload side by side with from, if it did.
func pairedChange(name string, from, step *history.Record) *stats.Change {
	if !step.PairedWith(from.Iter) {
		return nil
	}
	change := step.Comparison.Change
	if i := slices.IndexFunc(step.Comparison.Workloads, func(c stats.Change) bool { return c.Name == name }); i >= 0 {
		change = step.Comparison.Workloads[i]
	} else if len(step.Metrics) > 1 {
		return nil
	}
	return &change
}

// metricChange goes by the same test as a step's verdict on stored figures, so noise is not shown as a gain.
func metricChange(then, now bench.Metric, step *history.Record) *stats.Change {
	if then.Name == "" || now.Name == "" || now.Better == "" {
		return nil
	}
	floor := spec.Defaults().Timing.MinEffect
	if step.Comparison != nil {
		floor = step.Comparison.NoiseFloor
	}
	then.Role, now.Role = "", ""
	comparison := bench.CompareRecorded(bench.Measurement{Metrics: []bench.Metric{then}}, bench.Measurement{Metrics: []bench.Metric{now}}, floor)
	if comparison == nil {
		return nil
	}
	return &comparison.Change
}

func counterRows(from, to *profile.Digest) (rows []Row) {
	then, now := counters(from), counters(to)
	all := maps.Clone(then)
	maps.Copy(all, now)
	// The summary's names start with a capital, and so come first.
	for _, name := range slices.Sorted(maps.Keys(all)) {
		rows = append(rows, Row{Name: name, From: cmp.Or(then[name], plain.Missing), To: cmp.Or(now[name], plain.Missing)})
	}
	return rows
}

func counters(digest *profile.Digest) map[string]string {
	words := map[string]string{}
	if digest == nil {
		return words
	}
	words["Profiler"], words["Limit"], words["Launches"] = plain.Line(string(digest.Tool)), plain.Line(string(digest.Limit)), fmt.Sprint(digest.Launches)
	words["Main kernel"] = plain.Shorten(plain.Line(digest.Focus), 36)
	if name := digest.Workload(); name != "" {
		words["Profiled workload"] = plain.Shorten(plain.Line(name), 36)
	}
	if roofline := digest.Roofline; roofline != nil && roofline.Pct != nil {
		words["Roofline"] = plain.Line(fmt.Sprintf("%.0f%% of %s", *roofline.Pct, roofline.Bound))
	}
	for figure, value := range digest.Evidence {
		name, isShare := strings.CutSuffix(plain.Line(string(figure)), "_pct")
		text := fmt.Sprintf("%.10g", value)
		if isShare {
			text = fmt.Sprintf("%.0f%%", value)
		}
		words[strings.ReplaceAll(name, "_", " ")] = text
	}
	return words
}

const maxDiffedBytes = 1 << 20

// FileChange is how one file differs between two solutions.
type FileChange struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	// Patch is a unified diff. It is empty where Omitted says why.
	Patch   string `json:"patch"`
	Omitted string `json:"omitted,omitempty"`
}

// Changes lists the files that differ.
type Changes []FileChange

// Lines counts what came and went, as in "+12 -3".
func (c Changes) Lines() string {
	var added, removed int
	for _, file := range c {
		added, removed = added+file.Added, removed+file.Removed
	}
	switch {
	case len(c) == 0:
		return "same"
	case added+removed == 0:
		return "changed"
	}
	return fmt.Sprintf("+%d -%d", added, removed)
}

// String joins the patches.
func (c Changes) String() string {
	var text strings.Builder
	for _, file := range c {
		text.WriteString(file.Patch)
		if file.Omitted != "" {
			fmt.Fprintf(&text, "%s is not shown: %s\n", quotedPath(file.Path), file.Omitted)
		}
	}
	return text.String()
}

// comparedWith returns the step that step had to beat: for a rebaseline the one before, and for the run's first itself.
func (r *Review) comparedWith(step *history.Record) *history.Record {
	before := history.LastWhere(r.History.Records, func(other *history.Record) bool { return other.Iter < step.Iter })
	return cmp.Or(r.History.Find(step.ComparedWith), before, step)
}

func (r *Review) changesBetween(from, to *history.Record) Changes {
	changes := Changes{}
	for _, name := range to.Blobs.Solution.Differences(from.Blobs.Solution) {
		changes = append(changes, r.diffFile(name, from.Blobs.Solution[name], to.Blobs.Solution[name]))
	}
	return changes
}

func (r *Review) diffFile(name string, before, after gitlog.ID) FileChange {
	change := FileChange{Path: name}
	labels, texts := [2]string{"a/" + name, "b/" + name}, [2][]byte{}
	for i, blob := range []gitlog.ID{before, after} {
		if blob == "" {
			labels[i] = "/dev/null"
			continue
		}
		content, err := r.Repo.Objects.ReadBlob(blob, maxDiffedBytes)
		if err != nil {
			change.Omitted = err.Error()
			return change
		}
		if bytes.IndexByte(content, 0) >= 0 {
			change.Omitted = "it is binary"
			return change
		}
		texts[i] = content
	}
	diff := gitlog.DiffLines(texts[0], texts[1], time.Second)
	change.Added, change.Removed = diff.Added, diff.Removed
	change.Patch = fmt.Sprintf("--- %s\n+++ %s\n%s", quotedPath(labels[0]), quotedPath(labels[1]), diff.Hunks())
	return change
}

func quotedPath(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}
