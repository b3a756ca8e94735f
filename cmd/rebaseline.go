package cmd

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"ako/iterate"
)

func newRebaselineCommand(a *app) *cobra.Command {
	var why string
	command := &cobra.Command{
		Use:   "rebaseline -m WHY",
		Short: "Accept a changed reference, harness, device or setting, and measure a new baseline",
		Long: `Accept the reference, harness, device and ako.yaml as they are now, and measure the live
solution under them as a new baseline. Earlier steps stay in the log, but are no longer compared with.`,
		Example: `  ako rebaseline -m "larger batch in get_inputs"`,
		Args:    cobra.NoArgs,
		RunE: a.inRun(func(command *cobra.Command, _ []string, run *iterate.Run) error {
			step, err := run.Rebaseline(command.Context(), why)
			if err != nil {
				return err
			}
			return a.emitStep(step, step, func(w io.Writer) {
				fmt.Fprintf(w, "Epoch %d begins; steps are now compared with this one.\n", step.Epoch)
			})
		}),
	}
	command.Flags().StringVarP(&why, "message", "m", "", "`WHY` the rules change")
	return command
}
