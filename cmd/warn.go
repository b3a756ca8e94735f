package cmd

import (
	"ako/iterate"
	"ako/iterate/review"
	"ako/iterate/review/report"
)

// doubt finds in a run what speaks against shipping its best step.
type doubt func(review.Result) []string

// doubtsOf finds none in a run that has no best step.
func doubtsOf(r *review.Review, doubts ...doubt) (warnings []string) {
	if result, err := r.Result(); err == nil {
		for _, find := range doubts {
			warnings = append(warnings, find(result)...)
		}
	}
	return warnings
}

// doubtsOfHead looks at the run that is checked out.
func doubtsOfHead(run *iterate.Run, doubts ...doubt) []string {
	r, err := review.OpenHead(run.Store)
	if err != nil {
		return nil
	}
	return doubtsOf(r, doubts...)
}

// shippingDoubts are for the commands that show the best step, hand it over or vouch for it.
var shippingDoubts = []doubt{report.RejectedCode, report.Losses}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.say("ako: warning: %s", warning)
	}
}
