package precision

import (
	"context"

	"ako/bench"
)

// Description says what an error looks like.
type Description struct {
	// Repeats is false if the solution gave different results on the same inputs.
	Repeats bool `json:"repeats"`
}

func describe(ctx context.Context, failure *bench.Failure) (*Description, error) {
	again, err := failure.Try(ctx, bench.Variant{})
	return &Description{Repeats: !again.Right()}, err
}
