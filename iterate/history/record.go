package history

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"ako/bench"
	"ako/bench/profile"
	"ako/bench/stats"
	"ako/bench/tune"
	"ako/gitlog"
	"ako/hints"
)

// Format is the version of the records that this build writes, and the newest that it reads.
const Format = 1

// Status is the verdict on a step.
type Status string

// The statuses. Those of a comparison are spelled as in package stats.
const (
	Baseline   Status = "baseline"
	Improved   Status = "improved"
	NoChange   Status = "no-change"
	Regression Status = "regression"
	Failed     Status = "failed"
	Probe      Status = "probe"
	Final      Status = "final"
)

// Statuses lists every status.
var Statuses = []Status{Baseline, Improved, NoChange, Regression, Failed, Probe, Final}

// Record is one step, as it lies in trajectory/.
type Record struct {
	Format int    `json:"format"`
	Run    string `json:"run"`
	Iter   int    `json:"iter"`
	// Follows is the step that was the last when this one was made. Older records store neither id.
	ID      StepID `json:"id"`
	Follows StepID `json:"follows,omitempty"`
	// Epoch counts the rebaselines before this step. Steps of different epochs are never compared.
	Epoch  int       `json:"epoch"`
	Title  string    `json:"title"`
	Status Status    `json:"status"`
	Time   time.Time `json:"time"`
	// Commit is found on reading and never stored, so a rebase does no harm.
	Commit *gitlog.ID `json:"commit"`

	// ComparedWith is the step that was the best at the time.
	ComparedWith *int `json:"compared_with"`
	// AgainstRebaseline is set where that step opened a later epoch than the first.
	AgainstRebaseline bool `json:"against_rebaseline,omitempty"`
	// AgainstReference is set where that step has the reference's own code, so that Comparison is a better figure for Speedup.
	AgainstReference bool `json:"against_reference,omitempty"`
	// SameAs is an earlier step of the epoch that measured this very solution.
	SameAs *int `json:"same_as"`
	// Gain is how many times faster this step is than the epoch's baseline, by their recorded times.
	Gain *float64 `json:"gain"`
	bench.Measurement
	// Previous compares with the last step before this one that was right and no probe.
	Previous *Previous `json:"previous"`
	// Barred is set on a gain that did not become the best; a warning says why.
	Barred bool `json:"barred,omitempty"`
	// Outside names the files of the solution that the branch changed since the last step, by a merge, a rebase or a person's commit.
	Outside []string `json:"outside,omitempty"`
	// Carried is set where the solution is that of ComparedWith with such changes. If it passes, it is the best whatever its time.
	Carried bool `json:"carried,omitempty"`
	// SetAside names the earlier steps whose commits, when this rebaseline was made, no longer bore them out.
	SetAside []int `json:"set_aside,omitempty"`
	// Only names the workloads of a probe that did not time them all.
	Only []string `json:"only,omitempty"`
	// Artefacts holds a hash of each product of the build. Stale is set when they did not change with the solution.
	Artefacts gitlog.ByName[string] `json:"artefacts,omitempty"`
	Stale     bool                  `json:"stale,omitempty"`
	// LeftOut names the ignored and untracked files that the solution may need.
	LeftOut []string `json:"left_out,omitempty"`
	// EditedOutside holds the uncommitted edits outside the solution under which a harness found it wrong.
	EditedOutside BlobIDs `json:"edited_outside,omitempty"`
	// Tuning is the search that led to the step, or nil.
	Tuning *tune.Summary `json:"tuning,omitempty"`
	Origin
	Profiling
	Binding
	// Adopted is set on the first record of a run that goes on with another's log.
	Adopted *Adopted `json:"adopted,omitempty"`

	Hypothesis string     `json:"hypothesis,omitempty"`
	Analysis   string     `json:"analysis,omitempty"`
	Next       string     `json:"next,omitempty"`
	Decisions  []Decision `json:"decisions,omitempty"`
	Blobs      Blobs      `json:"blobs"`
}

// Previous compares a step with the one before it, to show the progress of a design that is still behind the best.
// It rests on stored figures, and decides nothing.
type Previous struct {
	Iter int `json:"iter"`
	stats.Change
}

// Profiling is what a step's profile showed. It has no bearing on the verdict.
type Profiling struct {
	Profile *profile.Digest `json:"profile"`
	// ProfileChange words what differs from the profile of the step that was the best.
	ProfileChange string `json:"profile_change,omitempty"`
	// ProfileAbsent says why a profile that was due is missing.
	ProfileAbsent string `json:"profile_absent,omitempty"`
}

// Binding is what HINTS.md laid down when a step was recorded. The next step is held
// to the record and not to the file, which whoever edits the kernel can edit too.
type Binding struct {
	Rules hints.Rules `json:"rules,omitzero"`
	// Untouched holds the blobs of the files not to touch, where they differ from the last record that has any.
	Untouched BlobIDs `json:"untouched,omitzero"`
	// Launches is nil unless a rule limits them.
	Launches *Launches `json:"launches,omitempty"`
}

// Launches is how a step stands to the rules on languages and libraries.
type Launches struct {
	// Checked is true when every launch was seen and is allowed. Otherwise Unchecked says why not.
	Checked   bool         `json:"checked"`
	Unchecked string       `json:"unchecked,omitempty"`
	SeenBy    profile.Tool `json:"seen_by,omitempty"`
}

// Adopted is the log that a run found and goes on with. ako measured none of its figures, and reads none.
type Adopted struct {
	// LastIter is the highest number in it. The baseline is step 0 all the same, and the next step follows LastIter.
	LastIter int `json:"last_iter"`
}

// Warnf adds a warning.
func (r *Record) Warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// HasSolutionOf reports whether both steps measured the same files.
func (r *Record) HasSolutionOf(other *Record) bool {
	return maps.Equal(r.Blobs.Solution, other.Blobs.Solution)
}

// IsReference reports whether each file of the step's solution is one of the frozen reference.
func (r *Record) IsReference() bool {
	frozen := slices.Collect(maps.Values(r.Blobs.Reference))
	return len(frozen) > 0 && !slices.ContainsFunc(r.Blobs.Solution.Names(), func(name string) bool { return !slices.Contains(frozen, r.Blobs.Solution[name]) })
}

// CanShip reports whether the step could be the best.
func (r Record) CanShip() bool {
	return !r.Failed() && r.Status != Probe && r.Status != Final && r.Screened == nil
}

// PassedWhole reports whether the step passed on every workload.
func (r *Record) PassedWhole() bool { return !r.Failed() && len(r.Only) == 0 && r.Screened == nil }

// Blobs names all that a step was measured on and by.
type Blobs struct {
	Solution BlobIDs `json:"solution"`
	// Replaced is what the parent commit held of the files that the step changed, with "" for a new one. Older records lack it.
	Replaced BlobIDs `json:"replaced,omitzero"`
	// Modes lists the solution's executables and links, in git's octal.
	Modes     gitlog.ByName[string] `json:"modes,omitempty"`
	Reference BlobIDs               `json:"reference,omitempty"`
	// Origins is what git held of the reference's originals when the epoch began.
	Origins  BlobIDs   `json:"origins,omitempty"`
	Harness  BlobIDs   `json:"harness,omitempty"`
	Settings gitlog.ID `json:"settings"`
}

// BlobIDs holds git's name for the content of each file, by path.
type BlobIDs map[string]gitlog.ID

// MarshalJSON keeps names that are not UTF-8.
func (b BlobIDs) MarshalJSON() ([]byte, error) { return gitlog.MarshalByName(b) }

// UnmarshalJSON undoes MarshalJSON.
func (b *BlobIDs) UnmarshalJSON(content []byte) error { return gitlog.UnmarshalByName(content, b) }

// IDsOf drops the modes of entries.
func IDsOf(entries gitlog.Entries) BlobIDs {
	blobs := make(BlobIDs, len(entries))
	for name, entry := range entries {
		blobs[name] = entry.Blob
	}
	return blobs
}

// Entries takes each blob for a regular file.
func (b BlobIDs) Entries() gitlog.Entries {
	entries := make(gitlog.Entries, len(b))
	for name, blob := range b {
		entries[name] = gitlog.Entry{Blob: blob, Mode: gitlog.Regular}
	}
	return entries
}

// Names returns the paths, sorted.
func (b BlobIDs) Names() []string { return slices.Sorted(maps.Keys(b)) }

// Differences returns the paths that b and other do not share, or share with other content.
func (b BlobIDs) Differences(other BlobIDs) []string {
	all := BlobIDs{}
	maps.Copy(all, b)
	maps.Copy(all, other)
	maps.DeleteFunc(all, func(name string, _ gitlog.ID) bool { return b[name] == other[name] })
	return all.Names()
}

// SetSolution records the solution's blobs and modes.
func (b *Blobs) SetSolution(entries gitlog.Entries) {
	b.Solution, b.Modes = IDsOf(entries), map[string]string{}
	for name, entry := range entries {
		if entry.Mode != gitlog.Regular {
			b.Modes[name] = fmt.Sprintf("%o", entry.Mode)
		}
	}
}

// SolutionEntries returns the solution's blobs with their modes.
func (b Blobs) SolutionEntries() gitlog.Entries {
	entries := b.Solution.Entries()
	for _, mode := range []gitlog.Mode{gitlog.Executable, gitlog.Symlink} {
		for name, octal := range b.Modes {
			if blob, ok := b.Solution[name]; ok && octal == fmt.Sprintf("%o", mode) {
				entries[name] = gitlog.Entry{Blob: blob, Mode: mode}
			}
		}
	}
	return entries
}
