package cmd

import (
	"fmt"
	"io"

	"ako/bench/precision"
)

// emitDebugReport prints a report, and sets the exit status by it.
func (a *app) emitDebugReport(report precision.Report) error {
	err := a.emit(report, func(w io.Writer) { printDebugReport(w, report) })
	if err == nil && report.Wrong() {
		return errCandidateFault
	}
	return err
}

func printDebugReport(w io.Writer, report precision.Report) {
	if found := report.Finding; found != nil {
		fmt.Fprintln(w, found.Place(), found.Op)
	}
	printReason(w, report.Reason)
	for _, answer := range report.Stages {
		printFact(w, string(answer.Name), fmt.Sprintf("%s: %s", answer.Result, answer.Reason))
	}
}
