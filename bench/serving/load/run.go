package load

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// Run is the replies to one workload.
type Run struct {
	replies  []reply
	duration time.Duration
}

// Run sends a workload and waits for every reply. It fails only if ctx ends.
func (c *Client) Run(ctx context.Context, w Workload) (Run, error) {
	requests := w.schedule()
	run := Run{replies: make([]reply, len(requests))}
	slots := make(chan struct{}, cmp.Or(w.Concurrency, MaxConcurrency))
	var inFlight sync.WaitGroup
	start := time.Now()
	for i, asked := range requests {
		if !admit(ctx, start.Add(asked.arrival), slots) {
			break
		}
		inFlight.Go(func() {
			run.replies[i] = c.complete(ctx, c.dialect, asked)
			<-slots
		})
	}
	inFlight.Wait()
	run.duration = time.Since(start)
	return run, context.Cause(ctx)
}

// admit waits for a request's arrival and then for a slot.
func admit(ctx context.Context, arrival time.Time, slots chan<- struct{}) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Until(arrival)):
	}
	select {
	case <-ctx.Done():
		return false
	case slots <- struct{}{}:
		return true
	}
}
