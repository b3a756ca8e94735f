package profile

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"ako/bench/base/plain"
)

// WorkloadNote starts the note that says which of several workloads was profiled.
const WorkloadNote = "this is the workload "

// oneOf follows the workload's name in that note.
const oneOf = ", one of "

// NoteWorkload words the note for one of so many workloads.
func NoteWorkload(name string, of int) string {
	if of == 1 {
		return WorkloadNote + name
	}
	return fmt.Sprint(WorkloadNote, name, oneOf, of)
}

// The bounds that keep a digest to a kilobyte or two.
const (
	digestKernels  = 4
	digestHotLines = 2
	digestNotes    = 2
	noteLength     = 240
	sourceLength   = 72
)

// Digest is the short form of a profile, for a step's record and the journal.
type Digest struct {
	Tool    Tool            `json:"tool"`
	TotalUS *float64        `json:"total_us"`
	Kernels []KernelSummary `json:"kernels"`
	// OtherKernels counts those that Kernels leaves out, and Launches the launches of all.
	OtherKernels int `json:"other_kernels,omitempty"`
	Launches     int `json:"launches"`
	// Limit is the one under which most time is spent, or that of the whole call.
	Limit Limit `json:"limit"`
	// Focus is the longest kernel with that limit. Evidence and HotLines are its own, and so is Advice, unless the call has some.
	Focus    string    `json:"focus,omitempty"`
	Evidence Evidence  `json:"evidence,omitempty"`
	Advice   string    `json:"advice,omitempty"`
	HotLines []HotLine `json:"hot_lines,omitempty"`
	Roofline *Roofline `json:"roofline,omitempty"`
	Report   string    `json:"report,omitempty"`
	Notes    []string  `json:"notes,omitempty"`
}

// KernelSummary is a kernel under its short name.
type KernelSummary struct {
	Name     string   `json:"name"`
	Calls    int      `json:"calls"`
	TotalUS  *float64 `json:"total_us"`
	SharePct *float64 `json:"share_pct"`
	Limit    Limit    `json:"limit"`
}

// Digest shortens the profile. Source files lose their folders, which belong to one machine.
func (p Profile) Digest() Digest {
	d := Digest{Tool: p.Tool, TotalUS: p.TotalUS, Kernels: []KernelSummary{}, Limit: LimitUnknown, Roofline: p.Roofline, Report: p.Report}
	for _, note := range first(p.Notes, digestNotes) {
		d.Notes = append(d.Notes, plain.ShortLine(note, noteLength))
	}
	if len(p.Kernels) == 0 {
		return d
	}
	for _, k := range first(p.Kernels, digestKernels) {
		d.Kernels = append(d.Kernels, KernelSummary{ShortName(k.Name), k.Calls, k.TotalUS, k.SharePct, k.Limit})
	}
	d.OtherKernels = len(p.Kernels) - len(d.Kernels)
	d.Launches = p.launches()
	focus := p.focus()
	d.Limit, d.Focus, d.Evidence, d.Advice = cmp.Or(p.Limit, focus.Limit), ShortName(focus.Name), focus.Evidence, cmp.Or(p.Advice, focus.Advice)
	for _, line := range first(focus.HotLines, digestHotLines) {
		line.File, line.Source = plain.ShortLine(filepath.Base(line.File), sourceLength), plain.ShortLine(line.Source, sourceLength)
		d.HotLines = append(d.HotLines, line)
	}
	return d
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

func (p Profile) focus() Kernel {
	timeUnder := map[Limit]float64{}
	for _, k := range p.Kernels {
		timeUnder[k.Limit] += orZero(k.TotalUS)
	}
	focus := p.Kernels[0]
	for _, k := range p.Kernels {
		if timeUnder[k.Limit] > timeUnder[focus.Limit] {
			focus = k
		}
	}
	return focus
}

// Changes smaller than these come and go between two profiles of the same kernel.
const (
	notablePoints = 3
	notableRatio  = 0.05
	changesShown  = 3
)

// Change words what differs from the best step's digest to this one. It leaves out the
// time, since a profiler disturbs it.
func Change(best, this Digest) string {
	if best.Tool != this.Tool {
		return fmt.Sprintf("not comparable: the best step was profiled by %s", best.Tool)
	}
	if ours, theirs := this.Workload(), best.Workload(); ours != theirs && ours != "" && theirs != "" {
		return "not comparable: the best step was profiled on another workload"
	}
	var changes []string
	differ := func(label, from, to string) {
		if from != to {
			changes = append(changes, fmt.Sprintf("%s %s → %s", label, from, to))
		}
	}
	differ("limit", string(best.Limit), string(this.Limit))
	// Two profiles of a long call are cut off within a launch of each other.
	if notable("", float64(best.Launches), float64(this.Launches)) {
		differ(callsLabel(this.Tool), fmt.Sprint(best.Launches), fmt.Sprint(this.Launches))
	}
	differ("main "+rowNoun(this.Tool), best.Focus, this.Focus)
	if a, b := best.Roofline, this.Roofline; a != nil && b != nil && a.Pct != nil && b.Pct != nil && notable("_pct", *a.Pct, *b.Pct) {
		differ("share of the ceiling", percent(*a.Pct), percent(*b.Pct))
	}
	shown := len(changes) + changesShown
	for _, words := range figureWords {
		from, to := best.Evidence[words.figure], this.Evidence[words.figure]
		if words.figure != LaunchUS && best.Evidence.has(words.figure) && this.Evidence.has(words.figure) && notable(words.figure, from, to) {
			differ(words.label, words.format(from), words.format(to))
		}
	}
	if len(changes) == 0 {
		return "no notable change"
	}
	return strings.Join(first(changes, shown), ", ")
}

// Workload returns the name of the one that was profiled, where a note gives it.
func (d Digest) Workload() string {
	i := slices.IndexFunc(d.Notes, func(note string) bool { return strings.HasPrefix(note, WorkloadNote) })
	if i < 0 {
		return ""
	}
	named, _, _ := strings.Cut(d.Notes[i], oneOf)
	return strings.TrimPrefix(named, WorkloadNote)
}

func notable(figure Figure, from, to float64) bool {
	switch {
	case strings.HasSuffix(string(figure), "_pct"):
		return math.Abs(to-from) >= notablePoints
	case slices.Contains([]Figure{Registers, GridBlocks, BlockThreads}, figure):
		return from != to
	}
	return math.Abs(to-from) > notableRatio*from
}
