package cmd

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ako/bench/base/plain"
	"ako/bench/profile"
	"ako/iterate/history"
	"ako/iterate/review"
)

const titleWidth = 72

func newLogCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "log [BRANCH]",
		Short: "List the steps, oldest first",
		Long: `List the steps, oldest first. Speedup is against the reference, gain against the kernel
that the epoch started from, and last against the latest step that passed. Lines counts the
changes to the step that was the best, and limit is what the profile found.
BRANCH is the same as --run. With --json, each step's whole record is printed.`,
		Example: `  ako log
  ako log --json`,
		Args: cobra.MaximumNArgs(1),
	}
	run := addRunFlag(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		r, err := a.openReview(cmp.Or(append(args, *run)...))
		if err != nil {
			return err
		}
		return a.emit(r.History.Records, func(w io.Writer) { printLog(w, r) })
	}
	return command
}

func figureHeader(more ...string) []string {
	return append([]string{"Iter", "Status", "Runtime", "Speedup", "Gain", "Last"}, more...)
}

func printLog(w io.Writer, r *review.Review) {
	table := plain.Table{figureHeader("Lines", "Limit", "Title")}
	records, today := r.History.Records, r.History.Today()
	for i := range records {
		step := r.Step(&records[i])
		table.Add(figureCells(today.Brief(step.Record), step.Lines(), limitCell(step.Record), shortTitle(step.Title))...)
	}
	writeSteps(w, table)
	for _, remark := range r.Remarks() {
		fmt.Fprintf(w, "Note: %s.\n", plain.Line(remark))
	}
}

func printSteps(w io.Writer, steps []history.Brief) {
	table := plain.Table{figureHeader("Title")}
	for _, step := range steps {
		table.Add(figureCells(step, shortTitle(step.Title))...)
	}
	writeSteps(w, table)
}

// writeSteps writes a table that starts with figureHeader, and explains its marks.
func writeSteps(w io.Writer, table plain.Table) {
	table.Write(w)
	for _, legend := range [][2]string{
		{history.UnpairedCell, "unpaired: a quotient of two recorded times, and no side-by-side comparison"},
		{narrowedCell, "on some of the workloads only"},
	} {
		if slices.ContainsFunc(table, func(row []string) bool {
			return strings.Contains(strings.Join(row[:len(figureHeader())], ""), legend[0])
		}) {
			fmt.Fprintln(w, legend[0], legend[1])
		}
	}
}

const narrowedCell = "*"

func figureCells(step history.Brief, more ...string) []string {
	runtime := plain.Milliseconds(step.RuntimeMS)
	if step.Narrowed {
		runtime += " " + narrowedCell
	}
	return append([]string{fmt.Sprint(step.Iter), step.VerdictCell, runtime, step.SpeedupCell, step.GainCell, step.LastCell}, more...)
}

func limitCell(step *history.Record) string {
	if step.Profile == nil {
		return plain.Missing
	}
	if roofline := step.Profile.Roofline; roofline != nil && roofline.Pct != nil {
		return plain.Line(fmt.Sprintf("%.0f%% of %s", *roofline.Pct, roofline.Bound))
	}
	if step.Profile.Limit == profile.LimitUnknown {
		return plain.Missing
	}
	return plain.Line(string(step.Profile.Limit))
}

func shortTitle(title string) string { return plain.Shorten(plain.Line(title), titleWidth) }
