package cmd

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ako/bench/base/plain"
	"ako/hints"
	"ako/iterate"
	"ako/iterate/history"
	"ako/iterate/journal"
	"ako/workspace"
)

func newStatusCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show where the run stands, and what to do next",
		Example: `  ako status
  ako status --json`,
		Args: cobra.NoArgs,
		RunE: a.inRun(func(_ *cobra.Command, _ []string, run *iterate.Run) error {
			briefing, err := run.Status()
			if err != nil {
				return err
			}
			if len(briefing.Rejected) > 0 || briefing.HasSeveralWorkloads {
				defer a.warn(doubtsOfHead(run, shippingDoubts...))
			}
			return a.emit(briefing, func(w io.Writer) { printBriefing(w, run.Dir(), briefing) })
		}),
	}
}

func printBriefing(w io.Writer, dir string, b iterate.Briefing) {
	fmt.Fprintf(w, "Run %s, on %s\n", b.Run, cmp.Or(b.Branch, "a detached HEAD"))
	printFact(w, "Goal", describeGoal(b))
	printFact(w, "Solution", describeFocus(dir, b.Focus)+": "+describeSolution(b))
	if b.Harness != "" {
		printFact(w, "Harness", b.Harness)
	} else {
		printFact(w, "Reference", fromHere(dir, b.Reference))
	}
	printFact(w, "Device", b.Device)
	printFact(w, "Journal", describeJournal(dir, b))
	if best := b.BestStep; best != nil {
		printFact(w, "Best", describeBest(*best))
	}
	if len(b.Outside) > 0 {
		printFact(w, "Outside", fmt.Sprintf("the branch changed %s after the last step, so all figures predate that", fromHere(dir, b.Outside...)))
	}
	printFacts(w, b.VersusFacts)
	if b.BestFailedIn != nil {
		printFact(w, "Warning", describeFailedBest(b.Standing))
	}
	printFacts(w, journal.Targets(b.Targets))
	printFact(w, "Iterations", describeIterations(b))
	if b.TimeLeftS != nil {
		printFact(w, "Time", fmt.Sprintf("%s left of %s", hints.Span(time.Duration(*b.TimeLeftS)*time.Second), hints.Span(b.Rules.TimeBudget())))
	}
	if b.Usage != (history.Usage{}) {
		printFact(w, "Usage", journal.DescribeUsage(b.Usage))
	}
	if b.Blocked != nil {
		printFact(w, "Blocked", *b.Blocked)
	}
	if len(b.Directives) > 1 || len(b.Directives) == 1 && !b.Directives[0].Heading {
		fmt.Fprintf(w, "\nDirectives, from %s\n", fromHere(dir, b.Hints))
		printDirectives(w, b.Directives, false)
	}
	if b.RulesUnchecked != "" {
		printFact(w, "Unchecked", "the rules on languages and libraries: "+b.RulesUnchecked)
	}
	fmt.Fprintln(w)
	printRecent(w, b.Recent)
	printTree(w, b)
	printSetbacks(w, b.Lessons)
	if b.ProfiledStep != nil {
		fmt.Fprintf(w, "\nProfile of step %d\n", *b.ProfiledStep)
		printFacts(w, b.ProfileFacts)
	}
	printIdeas(w, b)
	fmt.Fprintf(w, "\nNext, %s: %s\n", b.Advice, b.Next)
}

func describeGoal(b iterate.Briefing) string {
	goal := "a faster kernel that is still correct"
	if b.TargetSpeedup != nil {
		goal = fmt.Sprintf("a speedup of %gx, and still correct", *b.TargetSpeedup)
	}
	if b.TargetReached {
		goal += "; the target is reached"
	}
	return goal
}

func describeJournal(dir string, b iterate.Briefing) string {
	text := fromHere(dir, workspace.JournalFile)
	if b.Adopted != nil {
		text += fmt.Sprintf("; its entries up to %d tell what was tried before, with figures not measured by ako", b.Adopted.LastIter)
	}
	return text
}

func printRecent(w io.Writer, recent []history.Brief) {
	printSteps(w, recent)
	for _, step := range recent {
		if step.SameAs != nil && step.Status != history.Final {
			fmt.Fprintf(w, "Step %d has the very solution of step %d.\n", step.Iter, *step.SameAs)
		}
	}
	if last := recent[len(recent)-1]; last.Status == history.Failed {
		fmt.Fprintf(w, "\nStep %d failed: %s\n", last.Iter, last.Reason)
	}
}

func printSetbacks(w io.Writer, lessons history.Lessons) {
	setbacks := slices.DeleteFunc(slices.Clone(lessons.Setbacks), func(s history.Setback) bool { return s.VerdictToday == "" })
	if len(setbacks) == 0 {
		return
	}
	counts := lessons.CountsToday
	fmt.Fprintf(w, "\nTried without gain (in all: %d failed, %d regression, %d no-change; `ako log` lists them)\n",
		counts[history.Failed], counts[history.Regression], counts[history.NoChange])
	for _, setback := range setbacks {
		title := plain.Shorten(setback.Title, titleWidth)
		if setback.Times > 1 {
			title += fmt.Sprintf(" (%d times)", setback.Times)
		}
		fmt.Fprintf(w, "%4d  %s: %s; %s\n", setback.Iter, title, setback.VerdictToday, setback.Why)
	}
}

func printIdeas(w io.Writer, b iterate.Briefing) {
	if len(b.Directions) > 0 {
		fmt.Fprintf(w, "\nStalled: %s. Take a new direction:\n", describeStall(b.Standing))
		for _, direction := range b.Directions {
			fmt.Fprintf(w, "  - %s\n", direction)
		}
		return
	}
	if len(b.Ideas) > 0 {
		fmt.Fprintln(w)
	}
	for _, idea := range b.Ideas {
		fmt.Fprintf(w, "Idea after step %d: %s\n", idea.Iter, idea.Text)
	}
}

func describeSolution(b iterate.Briefing) string {
	if b.UnrecordedEdits {
		return "has unrecorded edits"
	}
	return fmt.Sprintf("as in step %d, no unrecorded edits", *b.SolutionStep)
}

func describeBest(best history.Brief) string {
	text := fmt.Sprintf("step %d: %s\n%s", best.Iter, plain.Shorten(plain.Line(best.Title), titleWidth), plain.Milliseconds(best.RuntimeMS))
	// Where the speedup is marked, the gain is the same ratio, taken side by side.
	if best.Speedup != nil && !strings.HasPrefix(best.SpeedupCell, history.UnpairedCell) {
		text += ", speedup " + plain.Times(best.Speedup)
	}
	if best.GainText != "" {
		text += "; " + best.GainText
	}
	if decision := best.Decision; decision != nil {
		text += "\n" + decision.Kind.Past() + ": " + plain.Line(decision.Why)
	}
	return text
}

func describeFailedBest(s iterate.Standing) string {
	return fmt.Sprintf("the solution of step %d, the best, failed when step %d measured it again", *s.Best, *s.BestFailedIn)
}

func describeIterations(b iterate.Briefing) string {
	text := strconv.Itoa(b.Iterations)
	if b.MaxIterations != nil {
		text += fmt.Sprintf(" of %d, %d left", *b.MaxIterations, *b.IterationsLeft)
	}
	if b.Stalled {
		text += "; stalled: " + describeStall(b.Standing)
	} else if b.StepsWithoutGain > 0 {
		text += "; " + describeStall(b.Standing)
	}
	return text
}
