package iterate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ako/bench/base/plain"
	"ako/hints"
	"ako/iterate/history"
	"ako/iterate/rules"
	"ako/iterate/store"
	"ako/iterate/verify"
	"ako/workspace"
)

// Rebaseline starts a new epoch: it accepts the reference, harness, settings, hints and device as
// they are now, and measures the live solution under them. One that fails is not recorded.
func (r *Run) Rebaseline(ctx context.Context, why string) (StepResult, error) {
	if err := checkTitle(why); err != nil {
		return StepResult{}, err
	}
	return store.Committing(ctx, r.Store, func(s *store.State) (none StepResult, err error) {
		t := newTask(s)
		if t.solution, err = s.ReadSolution(); err != nil {
			return none, err
		}
		var files workspace.Files
		if t.reference, files, err = r.engine(s).currentReference(ctx, t); err != nil {
			return none, err
		}
		writes, err := store.PlanWrites(s.Dir(), files)
		if err != nil {
			return none, err
		}
		hints := rules.ReadHints(s)
		if err := cmp.Or(checkNotVetoed(s, t.solution), hints.Err); err != nil {
			return none, err
		}
		lapsed, err := lapsedSteps(s)
		if err != nil {
			return none, err
		}
		step := r.newStep(s, t, "")
		defer step.engine.close()
		if err := step.openEpoch(ctx, why, hints.Live.Rules); err != nil || step.record.Failed() {
			return StepResult{Record: *step.record}, err
		}
		record, best := step.record, s.History.Best()
		record.Epoch = s.History.Last().Epoch + 1
		if lost := record.Rules.Loosens(s.History.Bound().Rules); len(lost) > 0 {
			record.Warnf("this rebaseline loosens %s, which had: %s", workspace.HintsFile, strings.Join(lost, "; "))
		}
		if record.SetAside = lapsed; len(lapsed) > 0 {
			record.Warnf("this rebaseline sets aside %s, which the branch's commits no longer bear out", history.NameSteps(lapsed))
		}
		warnOfBestLeft(s, record, best)
		tx := s.Begin()
		tx.Writes = writes
		maps.Copy(files, t.reference.Files)
		if err := tx.Add(files); err != nil {
			return none, err
		}
		return step.commit(tx, best)
	})
}

// lapsedSteps returns the steps that an amend, a squash or a dropped commit has left without their proof. A shallow clone cannot tell.
func lapsedSteps(s *store.State) ([]int, error) {
	revision, err := s.Revision()
	if err != nil {
		return nil, err
	}
	audited, err := verify.Audit(revision)
	if errors.Is(err, verify.ErrShallow) {
		return nil, nil
	}
	return slices.Sorted(slices.Values(audited.Lapsed)), err
}

// warnOfBestLeft warns of a baseline that is not best's solution, with or without the outside changes since. best may be nil.
func warnOfBestLeft(s *store.State, baseline, best *history.Record) {
	if best == nil || best.HasSolutionOf(baseline) {
		return
	}
	switch carried, err := s.Carry(best); {
	case err == nil && len(carried.Conflicts) > 0:
		baseline.Warnf("step %d, the best so far, conflicts in %s with a change from outside the run, so the epoch starts from the live solution; "+
			"unless that settles the conflict, `ako restore %[1]d --conflicts` brings the step in", best.Iter, plain.List(carried.Conflicts))
	case err != nil || !maps.Equal(history.IDsOf(carried.Files), baseline.Blobs.Solution):
		baseline.Warnf("the epoch starts from the live solution, which is not that of step %d, the best so far; `ako restore %[1]d` and a step bring that one in", best.Iter)
	}
}

// openEpoch measures, judges and profiles a baseline, and records the conditions that later steps are held to.
// It stops early at one that fails.
func (p *pendingStep) openEpoch(ctx context.Context, title string, bound hints.Rules) error {
	s := p.state
	named, err := s.Config.In(s.Repo).FollowHarness()
	if err != nil {
		return err
	}
	if err := p.task.setRivals(s, nil, nil); err != nil {
		return err
	}
	p.task.job.Mode.Baseline = true
	if err := p.measure(ctx, title); err != nil {
		return err
	}
	if p.judge(history.KindBaseline); p.record.Failed() {
		return nil
	}
	if err := p.storeSolution(); err != nil {
		return err
	}
	blobs := &p.record.Blobs
	if blobs.Harness, err = rules.HarnessBlobs(s, named.Without(writtenUnder(s.Dir(), p.record.Measurement))); err != nil {
		return s.Locate(err)
	}
	if blobs.Reference, err = s.IDs(p.task.reference.Files); err != nil {
		return err
	}
	if blobs.Origins, err = rules.CommittedOrigins(s, p.task.reference); err != nil {
		return err
	}
	if err := rules.Bind(s, p.record, bound); err != nil {
		return err
	}
	if err := p.addDoubts(); err != nil {
		return s.Locate(err)
	}
	warnOfUnlikeTimes(p.record)
	return p.profile(ctx, "")
}

// warnOfUnlikeTimes doubts a baseline that should take the reference's time and does not, since every gain is set against it.
func warnOfUnlikeTimes(baseline *history.Record) {
	const most = 1.25
	if ci := baseline.SpeedupCI; ci != nil && baseline.IsReference() && (ci[0] > most || ci[1] < 1/most) {
		baseline.Warnf("the solution is a copy of the reference, yet has %s its speed; unless the two call different code, the timing was disturbed and the gains will be off; "+
			"`ako rebaseline -m WHY` measures it again", plain.Times(baseline.Speedup))
	}
}

// checkNotVetoed keeps a rebaseline from undoing a decision, as its baseline is the best at once.
func checkNotVetoed(s *store.State, solution workspace.Files) error {
	ids, err := s.IDs(solution)
	if err != nil {
		return err
	}
	veto := s.History.VetoOn(ids)
	if veto == nil {
		return nil
	}
	reverse := fmt.Sprintf("`ako keep %d -m WHY`", veto.Step.Iter)
	if veto.Step.Epoch != s.History.Last().Epoch {
		reverse = "a step and `ako keep` on that step"
	}
	return fmt.Errorf("%s (%s), and a rebaseline would make the code of step %d, which is in the work tree, the best; run `ako restore best` first, or reverse the decision with %s",
		veto, plain.Shorten(plain.Line(veto.Why), 200), veto.Step.Iter, reverse)
}

// currentReference freezes the originals anew if they changed, and else takes the frozen
// copy as it stands. It also returns the writes that bring the frozen folder up to date.
func (e *engine) currentReference(ctx context.Context, t task) (reference workspace.Reference, writes workspace.Files, err error) {
	s, writes := e.state, workspace.Files{}
	frozen, err := s.Config.ReadReference(s.Dir())
	if err != nil || s.Config.Frozen == "" {
		return frozen, writes, err
	}
	origins, err := rules.ChangedOrigins(s, frozen)
	if err != nil {
		return frozen, nil, err
	}
	entry := cmp.Or(s.Config.Reference, frozen.OriginOf(frozen.Entry))
	if t.reference = frozen; len(origins) > 0 || entry != frozen.OriginOf(frozen.Entry) || s.Config.Inputs != frozen.OriginOf(frozen.Inputs) {
		if t.reference, err = s.Config.In(s.Repo).Freeze(entry, frozen, s.Store.Hashes()); err != nil {
			return reference, nil, err
		}
	}
	if reference, err = e.completeReference(ctx, t); err != nil {
		return reference, nil, err
	}
	for name := range frozen.Files {
		writes[name] = workspace.File{}
	}
	maps.Copy(writes, reference.Files)
	return reference, writes, checkNoEditIsLost(s, writes)
}

func checkNoEditIsLost(s *store.State, writes workspace.Files) error {
	recorded := s.History.Last().Blobs.Reference
	var lost []string
	for _, name := range writes.Names() {
		live, err := workspace.Read(s.Dir(), name)
		if err != nil {
			return err
		}
		if !live.Exists() || store.Fingerprint(live) == store.Fingerprint(writes[name]) {
			continue
		}
		if blob, err := s.Repo.HashFile(name, live.Content); err != nil || blob != recorded[name] {
			lost = append(lost, name)
		}
	}
	if len(lost) > 0 {
		return fmt.Errorf("both the reference's original and its frozen copy (%s) were edited; undo one of the two", plain.List(lost))
	}
	return nil
}
