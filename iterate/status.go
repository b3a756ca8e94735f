package iterate

import (
	"errors"
	"fmt"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/hints"
	"ako/iterate/history"
	"ako/iterate/journal"
	"ako/iterate/rules"
	"ako/iterate/store"
	"ako/workspace"
)

const recentSteps = 5

// Standing is where a run stands after its last step.
type Standing struct {
	// Best is nil only where records are damaged.
	Best       *int `json:"best"`
	Iterations int  `json:"iterations"`
	rules.Budget
	Stalled          bool `json:"stalled"`
	StepsWithoutGain int  `json:"steps_without_gain"`
	// StallGain is the relative gain that ends a stall.
	StallGain float64 `json:"stall_gain"`
	Finished  bool    `json:"finished"`
	// BestFailedIn is a later step in which the best step's solution failed, unless it has passed since.
	BestFailedIn *int `json:"best_failed_in"`
	// Solution is what to edit: the last step's files if they are few, else the patterns of ako.yaml.
	Solution []string `json:"solution"`
	Focus    Focus    `json:"-"`
}

// Briefing is all that someone new to the run needs for the next step.
type Briefing struct {
	Run    string `json:"run"`
	Branch string `json:"branch"`
	// Root is the workspace's folder in the repository.
	Root   string `json:"root"`
	Epoch  int    `json:"epoch"`
	Device string `json:"device"`
	// Reference is the frozen file that steps are checked against, and Harness the command that times them.
	Reference string `json:"reference,omitempty"`
	Harness   string `json:"harness,omitempty"`
	Hints     string `json:"hints"`
	// Directives is every line of the live hints, and Rules what the next step is held to.
	Directives []hints.Directive `json:"directives"`
	Rules      hints.Rules       `json:"rules"`
	// RulesUnchecked says why the rules on languages and libraries cannot be checked, or were not at the last step under them.
	RulesUnchecked string           `json:"rules_unchecked,omitempty"`
	Adopted        *history.Adopted `json:"adopted,omitempty"`
	Standing
	history.Lessons
	// Rejected lists the steps that a decision bars from being the best.
	Rejected []int `json:"rejected,omitempty"`
	// Directions is where to look next, once the run has stalled.
	Directions []string       `json:"directions,omitempty"`
	BestStep   *history.Brief `json:"best_step"`
	// HasSeveralWorkloads is set where the best step's mean could hide a loss.
	HasSeveralWorkloads bool `json:"-"`
	// Versus is the rivals as VersusStep timed them: beside the best solution, if any step did.
	Versus      []bench.RivalResult `json:"versus,omitempty"`
	VersusStep  *int                `json:"versus_step,omitempty"`
	VersusFacts []journal.Fact      `json:"-"`
	// Targets holds the best step's metrics that have a target.
	Targets []bench.Metric  `json:"targets,omitempty"`
	Recent  []history.Brief `json:"recent"`
	// Tree and SideGains are empty unless several agents worked. Usage is what the agents' tools reported for all steps.
	Tree      []history.Node     `json:"tree,omitempty"`
	SideGains []history.SideGain `json:"side_gains,omitempty"`
	Usage     history.Usage      `json:"usage,omitzero"`
	// ProfiledStep is the step that Profiling is of: that of the live solution, or else the epoch's latest with a profile.
	ProfiledStep *int `json:"profiled_step"`
	history.Profiling
	ProfileFacts []journal.Fact `json:"-"`

	// UnrecordedEdits is true when no step measured the live solution. Otherwise SolutionStep is one that did.
	UnrecordedEdits bool `json:"unrecorded_edits"`
	SolutionStep    *int `json:"solution_step"`
	// Outside names the files of the solution that the branch has changed since the last step. Every figure predates that.
	Outside []string `json:"outside,omitempty"`
	// BestMayPredate is set where the best step may lack an outside change.
	BestMayPredate bool `json:"-"`
	// Blocked says why a step would be refused.
	Blocked *string `json:"blocked"`
	// Next is a command, and Advice a sentence that goes with it.
	Next   string `json:"next"`
	Advice string `json:"advice"`
}

func standing(s *store.State, hints *rules.Hints) Standing {
	now := Standing{
		Iterations: s.History.Iterations(), Budget: hints.Budget(),
		StepsWithoutGain: s.History.StepsWithoutGain(s.Config.Stall.Gain), StallGain: s.Config.Stall.Gain,
		Finished: s.History.Finished(), Solution: s.Config.Solution, Focus: focusOf(s.Config, s.History),
	}
	now.Stalled = now.StepsWithoutGain >= s.Config.Stall.Steps
	if best := s.History.Best(); best != nil {
		now.Best, now.BestFailedIn = new(best.Iter), s.History.FailedSince(best)
	}
	if files := s.History.Last().Blobs.Solution; len(files) <= plain.ListLength {
		now.Solution = files.Names()
	}
	return now
}

// Status returns where the run stands, and what to do next. It takes no lock, so it answers during a step too.
func (r *Run) Status() (Briefing, error) { return r.StatusOf((*store.State).LiveStep) }

// StatusOf is Status for a solution that may lie elsewhere. liveStep finds a step that measured it, or nil.
func (r *Run) StatusOf(liveStep func(*store.State) (*history.Record, error)) (Briefing, error) {
	r.Store.RepairIfIdle()
	s, err := r.Store.Read()
	if err != nil {
		return Briefing{}, err
	}
	h, hints, e := s.History, rules.ReadHints(s), r.engine(s)
	b := Briefing{
		Run: s.Config.Run, Branch: s.Head.Branch, Root: s.Repo.Folder, Epoch: h.Last().Epoch, Device: h.Last().Device.Name,
		Hints: workspace.HintsFile, Directives: hints.Live.Directives, Rules: hints.InForce(),
		Standing: standing(s, hints), Adopted: h.Adopted(), Lessons: h.Lessons(),
		Tree: h.Tree(), SideGains: h.SideGains(), Usage: h.Usage(),
	}
	b.RulesUnchecked = whyUnchecked(h, b.Rules, e.traits)
	if best := h.Best(); best != nil {
		b.BestMayPredate, b.HasSeveralWorkloads = s.MayPredateOutside(best), len(best.Metrics) > 1
		b.BestStep, b.Targets = new(best.Brief()), rules.Targets(best, s.Config.Goals)
		if step := h.Rivalled(best); step != nil {
			b.Versus, b.VersusStep, b.VersusFacts = step.Versus, &step.Iter, journal.RivalFacts(step, best)
		}
	}
	for i := range h.Records {
		if h.Records[i].IsRejected() {
			b.Rejected = append(b.Rejected, h.Records[i].Iter)
		}
	}
	today := h.Today()
	for _, record := range h.Records[max(0, len(h.Records)-recentSteps):] {
		b.Recent = append(b.Recent, today.Brief(&record))
	}
	reference, conditionsErr := rules.CheckConditions(s)
	e.adapter.describe(&b, reference)
	live, err := liveStep(s)
	if err != nil {
		return b, err
	}
	if b.UnrecordedEdits = live == nil; live != nil {
		b.SolutionStep = &live.Iter
	}
	b.Outside = s.Outside()
	b.addProfile(h, live)
	if b.Stalled && !b.BudgetSpent && !b.TargetReached {
		b.addDirections(h.Best(), !b.Rules.ProfilingOff && e.traits.CanProfile(h.Last().Device.Kind))
	}
	b.advise(s, conditionsErr, hints.Check())
	b.adviseAgainstVetoed(s)
	return b, nil
}

// whyUnchecked returns a briefing's RulesUnchecked.
func whyUnchecked(h history.History, inForce hints.Rules, traits rules.Traits) string {
	if !inForce.LimitsLaunches() {
		return ""
	}
	why := rules.WhyUnseen(traits, inForce, h.Last().Device.Kind)
	if step := history.LastWhere(h.Epoch(), func(r *history.Record) bool { return r.Launches != nil }); why == "" && step != nil && !step.Launches.Checked {
		return fmt.Sprintf("at step %d, %s", step.Iter, step.Launches.Unchecked)
	}
	return why
}

// addProfile shows the profile of step, which may be nil, or else the epoch's latest.
func (b *Briefing) addProfile(h history.History, step *history.Record) {
	if step == nil || step.Profile == nil {
		step = history.LastWhere(h.Epoch(), func(r *history.Record) bool { return r.Profile != nil })
	}
	if step != nil {
		b.ProfiledStep, b.Profiling, b.ProfileFacts = &step.Iter, step.Profiling, journal.ProfileFacts(h, *step)
	}
}

// addDirections says where to look after a stall. It draws on the best step's profile, since a new direction starts from there.
func (b *Briefing) addDirections(best *history.Record, canProfile bool) {
	if best != nil && best.Profile != nil && best.Profile.Advice != "" {
		b.Directions = []string{fmt.Sprintf("the profile of step %d, the best: %s", best.Iter, history.Gist(best.Profile.Advice))}
	} else if canProfile {
		b.Directions = []string{"`ako restore best`, then `ako profile`, to see what limits it"}
	}
	for _, idea := range b.Ideas {
		b.Directions = append(b.Directions, fmt.Sprintf("the idea after step %d: %s", idea.Iter, idea.Text))
	}
	b.Directions = append(b.Directions, "another algorithm, layout or fusion, and not more tuning of this one")
}

// advise chooses the next command, and says what blocks a step.
func (b *Briefing) advise(s *store.State, conditionsErr, hintsErr error) {
	const step = "ako step -m TITLE"
	if b.Best == nil {
		conditionsErr = history.ErrNoBest
	}
	operation, end := s.Repo.Unfinished()
	switch branchErr, resetErr, stagedErr := s.CheckBranch(), s.CheckNoneUncommitted(), s.CheckNoneStaged(); {
	case operation != "":
		b.Next, b.Advice, b.Blocked = end, "end the "+operation, new(fmt.Sprint(s.CheckIdle()))
	case branchErr != nil:
		b.Next, b.Advice, b.Blocked = "git switch "+s.Config.Branch, "go back to the run's branch", new(branchErr.Error())
	case stagedErr != nil:
		b.Next, b.Advice, b.Blocked = "git commit", "commit what git has staged", new(stagedErr.Error())
	case resetErr != nil:
		b.Next, b.Advice, b.Blocked = "git status", "bring that step back, or give it up", new(resetErr.Error())
	case conditionsErr != nil:
		b.Next, b.Advice, b.Blocked = "ako rebaseline -m WHY", "undo the change, or accept it", new(conditionsErr.Error())
	case b.BestFailedIn != nil && !b.UnrecordedEdits && b.BestStep.Status == history.Baseline:
		// Rejecting a baseline would leave nothing to ship.
		b.Next, b.Advice = "ako rebaseline -m WHY", fmt.Sprintf("mend what failed in step %d, and start from that", *b.BestFailedIn)
	case b.BestFailedIn != nil && !b.UnrecordedEdits:
		b.Next, b.Advice = fmt.Sprintf("ako reject %d -m WHY", *b.Best), "unless the machine was at fault, fall back on the best before it"
	case b.Finished && !b.UnrecordedEdits && len(b.Outside) == 0:
		b.Next, b.Advice = "ako log", "the run is finished, though more steps may follow; review it"
	case b.BudgetSpent:
		b.Next, b.Advice = "ako finish", "the budget is used up"
	case hintsErr != nil:
		b.Next, b.Advice, b.Blocked = "ako hints", "repair the file, and check it", new(hintsErr.Error())
		if _, isBroken := errors.AsType[*rules.HintsError](hintsErr); isBroken {
			b.Next, b.Advice = "git diff HEAD", "find the change and undo it"
		}
	case len(b.Outside) > 0 && b.UnrecordedEdits:
		b.Next, b.Advice = step, "measure the solution with that change"
	case b.UnrecordedEdits:
		b.Next, b.Advice = step, "record the edits"
	case b.TargetReached:
		b.Next, b.Advice = "ako finish", "the target is reached"
	case b.Stalled && *b.SolutionStep != *b.Best:
		b.Next, b.Advice = "ako restore best", fmt.Sprintf("go back to step %d, and try a new direction from there", *b.Best)
	case *b.SolutionStep != *b.Best:
		b.Next, b.Advice = "ako restore best", fmt.Sprintf("build on step %d, or go back to step %d", *b.SolutionStep, *b.Best)
	case b.Stalled:
		b.Next, b.Advice = step, "try a new direction, or end with `ako finish`"
	default:
		b.Next, b.Advice = step, "edit the solution, then record it"
	}
}

// adviseAgainstVetoed advises going back to the best when the live solution was decided against.
// Going back to the branch still comes first, and a finish restores the best itself.
func (b *Briefing) adviseAgainstVetoed(s *store.State) {
	live := s.History.Find(b.SolutionStep)
	if live == nil || b.Next == "ako finish" || s.CheckBranch() != nil {
		return
	}
	if veto := s.History.VetoOn(live.Blobs.Solution); veto != nil {
		b.Next, b.Advice = "ako restore best", fmt.Sprintf("go back to step %d, since the work tree holds the code of step %d, and %s", *b.Best, veto.Step.Iter, veto)
	}
}
