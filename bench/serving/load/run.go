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
	// stalled is how much of that the client waited for a processor.
	stalled time.Duration
}

// Run sends a workload and waits for every reply. It fails only if ctx ends.
func (c *Client) Run(ctx context.Context, w Workload) (Run, error) {
	requests := w.schedule()
	run := Run{replies: make([]reply, len(requests))}
	slots := make(chan struct{}, cmp.Or(w.Concurrency, MaxConcurrency))
	var inFlight sync.WaitGroup
	start, stalled := time.Now(), watchStalls()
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
	run.duration, run.stalled = time.Since(start), stalled()
	return run, context.Cause(ctx)
}

// watchStalls sums the time by which a short timer is very late, until the function that it returns is called.
func watchStalls() func() time.Duration {
	const interval, veryLate = 5 * time.Millisecond, 10 * time.Millisecond
	total := make(chan time.Duration)
	go func() {
		for sum := time.Duration(0); ; {
			due := time.Now().Add(interval)
			select {
			case total <- sum:
				return
			case <-time.After(interval):
				if late := time.Since(due); late > veryLate {
					sum += late
				}
			}
		}
	}()
	return func() time.Duration { return <-total }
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
