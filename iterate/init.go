package iterate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ako/bench/base/plain"
	"ako/gitlog"
	"ako/iterate/history"
	"ako/iterate/journal"
	"ako/iterate/store"
	"ako/workspace"
)

// InitOptions is what the user asks of a new run.
type InitOptions struct {
	// Config holds the user's choices on top of workspace.Defaults. Init works out the rest.
	Config workspace.Config
	Hints  []string
	// Example holds files to write out first.
	Example workspace.Files
	// Root, unless empty, is the folder that the kernel's paths are kept from.
	Root string
	// Announce hears of the plan before anything is measured. It may be nil.
	Announce func(workspace.Plan)
	// Notes are shown with the plan.
	Notes []string

	// notes tell of what was taken from an adopted workspace.
	notes []string
}

// InitResult is the run's first record. If that failed, nothing was recorded.
type InitResult struct {
	StepResult
	Branch string `json:"branch"`
	// Resumed is true when the run was there before.
	Resumed bool `json:"resumed"`
}

// Init starts a run in dir, or resumes the one that is asked for.
// Unless the baseline is committed, it leaves dir and its repository as they were.
func Init(ctx context.Context, dir string, options InitOptions, tools Tools) (result InitResult, err error) {
	var undo undoList
	defer func() {
		if err != nil || result.Failed() {
			err = errors.Join(err, undo.run())
		}
	}()
	repo, err := openOrInit(dir, &undo)
	if err != nil {
		return result, err
	}
	r := At(repo, tools)
	return store.Exclusively(ctx, r.Store, func(s *store.State) (InitResult, error) {
		if _, err := os.Stat(r.Store.StateDir()); err != nil {
			undo.add(func() error { return os.RemoveAll(r.Store.StateDir()) })
		}
		defer s.ForgetCopy()
		var err error
		if options.Config, options.notes, err = adoptWorkspace(repo, options.Config); err != nil {
			return InitResult{}, err
		}
		if result, found, err := r.resumeRun(options); found || err != nil {
			return result, err
		}
		if err := writeExample(r.Dir(), options.Example, &undo); err != nil {
			return InitResult{}, err
		}
		return (&newRun{state: s, undo: &undo}).start(ctx, r, options)
	})
}

func openOrInit(dir string, undo *undoList) (*gitlog.Repo, error) {
	repo, err := gitlog.Open(dir)
	if !errors.Is(err, gitlog.ErrNoRepository) {
		return repo, err
	}
	gitDir := filepath.Join(dir, ".git")
	if _, err := os.Lstat(gitDir); err == nil {
		return nil, fmt.Errorf("%s is there, but git finds no repository in it; repair it or move it away", gitDir)
	}
	undo.add(func() error { return os.RemoveAll(gitDir) })
	return gitlog.Init(dir)
}

func writeExample(dir string, files workspace.Files, undo *undoList) error {
	for _, name := range files.Names() {
		found, err := workspace.Read(dir, name)
		if err != nil || found.Exists() && store.Fingerprint(found) != store.Fingerprint(files[name]) {
			return fmt.Errorf("the example would overwrite %s; run this in an empty folder", name)
		}
	}
	return undo.write(dir, files)
}

// newRun is a run from its plan to its first commit.
type newRun struct {
	state   *store.State
	undo    *undoList
	earlier earlierRun
	plan    workspace.Plan
	// files is what the first commit holds beside the step.
	files workspace.Files
}

func (n *newRun) start(ctx context.Context, r *Run, options InitOptions) (result InitResult, err error) {
	s := n.state
	if s.Head, err = s.Repo.Head(); err != nil {
		return result, err
	}
	if n.earlier, err = findEarlierRun(s.Repo, s.Head); err != nil {
		return result, err
	}
	if err := n.makePlan(options); err != nil {
		return result, err
	}
	if err := n.completeReference(ctx, r); err != nil {
		return result, err
	}
	if options.Announce != nil {
		options.Announce(n.plan)
	}
	writes, err := n.planScaffold()
	if err != nil {
		return result, err
	}

	started, t := s.Head, newTask(s)
	t.solution, t.reference = n.plan.Solution, n.plan.Reference
	step := r.newStep(s, t, "")
	defer step.engine.close()
	err = step.openEpoch(ctx, baselineTitle(s.Config.Kernel), n.plan.Hints.Rules)
	if result.Branch, result.Record = s.Config.Branch, *step.record; err != nil || result.Failed() {
		return result, err
	}
	if s.Head != started {
		return result, store.ErrMoved
	}
	result.StepResult, err = n.commit(step, writes)
	return result, err
}

// makePlan makes every check that can be made before measuring, and gives the state the new run's settings.
func (n *newRun) makePlan(options InitOptions) (err error) {
	s, plan, owned := n.state, &n.plan, n.earlier.owns
	asked := options.Config.Named(s.Dir())
	asked.Root = options.Root
	if err := s.Repo.CheckNewBranch(asked.Branch); err != nil {
		return fmt.Errorf("%w; choose another with --name or --branch", err)
	}
	if err := checkHarness(asked); err != nil {
		return err
	}
	if *plan, err = workspace.PlanRun(s.Repo, asked, owned, s.Store.Hashes()); err != nil {
		return err
	}
	if n.files, err = plan.Scaffold(s.Dir(), options.Hints, owned); err != nil {
		return err
	}
	if found, err := workspace.Read(s.Dir(), history.Path(0)); err != nil || found.Exists() && !owned(history.Path(0)) {
		return fmt.Errorf("%s is in the way; move it away, or run ako init in another folder", history.Path(0))
	}
	if plan.Hints, err = workspace.HintsOf(s.Dir(), n.files); err != nil {
		return err
	}
	plan.Notes = slices.Concat(options.Notes, options.notes, plan.Notes, plan.Hints.Notes(workspace.HintsFile))
	if n.earlier.branch != "" {
		plan.Notes = append(plan.Notes, fmt.Sprintf("the files of the run on %s make way for this one; they stay on that branch", n.earlier.branch))
	}
	s.Config, s.Settings = plan.Config, n.files[workspace.ConfigFile]
	if err := s.ReadCommitted(); err != nil {
		return err
	}
	return s.CheckReady()
}

// completeReference adds to the plan what only running the reference shows.
func (n *newRun) completeReference(ctx context.Context, r *Run) (err error) {
	t := newTask(n.state)
	t.solution, t.reference = n.plan.Solution, n.plan.Reference
	maps.DeleteFunc(n.files, func(name string, _ workspace.File) bool { return t.reference.Files[name].Exists() })
	n.plan.Reference, err = r.engine(n.state).completeReference(ctx, t)
	maps.Copy(n.files, n.plan.Reference.Files)
	return err
}

// changes returns the new run's files, and the removal of the earlier run's.
func (n *newRun) changes() workspace.Files {
	changes := workspace.Files{}
	for name := range n.earlier.files {
		changes[name] = workspace.File{}
	}
	maps.Copy(changes, n.files)
	return changes
}

// planScaffold returns what is to be written once the baseline is committed.
func (n *newRun) planScaffold() (store.Writes, error) {
	writes := n.changes()
	if n.plan.Config.InPlace {
		maps.DeleteFunc(writes, func(name string, _ workspace.File) bool { return n.plan.Solution[name].Exists() })
	} else if n.plan.Config.Harness != nil {
		// A harness reads the live tree, so the copy has to be there already.
		solution := within(writes, workspace.SolutionFolder)
		if err := n.state.NoteCopy(solution); err != nil {
			return nil, err
		}
		if err := n.undo.write(n.state.Dir(), solution); err != nil {
			return nil, err
		}
	}
	return store.PlanWrites(n.state.Dir(), writes)
}

func within(files workspace.Files, folder string) workspace.Files {
	inside := maps.Clone(files)
	maps.DeleteFunc(inside, func(name string, _ workspace.File) bool { return !workspace.IsWithin(name, folder) })
	return inside
}

func (n *newRun) commit(step *pendingStep, writes store.Writes) (none StepResult, err error) {
	s, record := n.state, step.record
	tx := s.Begin()
	tx.NewBranch, tx.Writes = s.Config.Branch, writes
	if err := n.earlier.makeWay(s, tx); err != nil {
		return none, err
	}
	if err := tx.Add(n.changes()); err != nil {
		return none, err
	}
	text := tx.Journal
	if text == nil {
		if _, text, err = s.ReadJournal(); err != nil {
			return none, err
		}
	}
	if last, found := journal.LastEntry(text); found {
		record.Adopted = &history.Adopted{LastIter: last}
		s.Store.Notifyf("%s is kept as it is, with its figures marked as not measured by ako; the next step is %d", workspace.JournalFile, last+1)
	}
	n.noteUncommittedHarness(record.Blobs.Harness)
	return step.commit(tx, nil)
}

// noteUncommittedHarness warns of harness files that are not committed, which is for the user to do.
func (n *newRun) noteUncommittedHarness(harnessFiles history.BlobIDs) {
	committed, err := n.state.Repo.Files(n.state.Head.Commit, harnessFiles.Names()...)
	if lacking := harnessFiles.Differences(history.IDsOf(committed)); err == nil && len(lacking) > 0 {
		n.state.Store.Notifyf("the harness (%s) is not committed as it stands; commit it, so that a clone can measure too", plain.List(lacking))
	}
}

// baselineTitle names the kernel as init was given it, or the first of many files.
func baselineTitle(kernel []string) string {
	if len(kernel) > 2 {
		kernel = []string{plain.ListFirst(kernel, 1)}
	}
	return plain.Shorten(strings.Join(kernel, " "), maxTitleLength)
}
