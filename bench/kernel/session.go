package kernel

import (
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"time"

	"ako/bench"
	"ako/bench/base/devices"
	"ako/bench/kernel/protocol"
	"ako/bench/kernel/worker"
	"ako/bench/spec"
)

// maxSeed keeps a seed exact in every JSON reader.
const maxSeed = 1 << 53

// Session holds the processes and the device for one job.
type Session struct {
	// Prelude returns the functions to run in a process before it loads a source. It may be nil.
	Prelude func(protocol.Host, spec.Source) []protocol.Function

	job    bench.Job
	events bench.Events
	parent *worker.Parent
	// The forks, quiet and now are the parent's and the wall clock's, unless a test scripts them.
	fork     func(context.Context, io.Writer) (process, error)
	forkBare func(context.Context) (process, error)
	quiet    func(context.Context) (release func())
	now      func() time.Time
	// endQuiet is set while the spares are held back.
	endQuiet func()
	// pool lends the processes where one job follows another, and is nil otherwise.
	pool *pool
	// Every side is told modelSeed. Only the judge is told inputSeed, and no process sees random,
	// which orders the sides and picks the timed calls to check.
	modelSeed, inputSeed int64
	random               *rand.Rand

	attempt   attempt
	lock      *devices.Lock
	host      protocol.Host
	workloads workloadList
	judge     *side
	sides     []*side
	// fresh are the processes of the latest confirmation.
	fresh  []*side
	rivals rivals
	result bench.Measurement
	// shared holds the warnings that many workloads have, by kind.
	shared map[string]*sharedWarning
	// gains counts the workloads in the score whose gain is confirmed.
	gains int
	// wrong is the first wrong result of a probe, which is timed all the same.
	wrong   *faultError
	failure *Failure
	// latest is the workload that the judge and the candidate are set up for.
	latest *workload
}

// Open checks the job's settings and connects to the warm parent. It starts no process yet.
func Open(job bench.Job, events bench.Events) (*Session, error) {
	if err := job.Settings.Validate(); err != nil {
		return nil, err
	}
	parent, err := worker.Connect(job.Settings.Device)
	if err != nil {
		return nil, err
	}
	parent.Starting = func() { events.Stage("Starting Python") }
	s := newSession(job, events)
	s.parent, s.quiet, s.now = parent, parent.Quiet, time.Now
	s.fork = func(ctx context.Context, output io.Writer) (process, error) { return parent.Fork(ctx, output) }
	s.forkBare = func(ctx context.Context) (process, error) { return parent.ForkBare(ctx) }
	return s, nil
}

func newSession(job bench.Job, events bench.Events) *Session {
	job.Seed = cmp.Or(job.Seed, 1+rand.Int64N(maxSeed-1))
	s := &Session{job: job, events: events, random: rand.New(rand.NewPCG(uint64(job.Seed), 0))}
	s.modelSeed, s.inputSeed = s.random.Int64N(maxSeed), s.random.Int64N(maxSeed)
	if s.attempt.weights = weightsVaried; job.Settings.Check.Domain == spec.DomainAsGiven || s.byProblem() {
		s.attempt.weights = weightsInitial
	}
	return s
}

// Close ends the processes and frees the device.
func (s *Session) Close() {
	s.closeSides()
	if s.lock != nil {
		s.lock.Release()
	}
	if s.parent != nil {
		s.parent.Close()
	}
}

func (s *Session) closeSides() {
	for _, side := range s.sides {
		side.process.Close()
	}
	s.judge, s.sides, s.fresh, s.latest = nil, nil, nil, nil
	s.releaseSpares()
}

// holdSpares keeps the processes that get ready in the background off the device, until releaseSpares.
func (s *Session) holdSpares(ctx context.Context) {
	if s.quiet != nil && s.endQuiet == nil {
		s.endQuiet = s.quiet(ctx)
	}
}

func (s *Session) releaseSpares() {
	if s.endQuiet != nil {
		s.endQuiet()
		s.endQuiet = nil
	}
}

// start opens the judge, the candidate and the best step, locks the device, and lists the workloads.
func (s *Session) start(ctx context.Context) ([]*side, error) {
	s.result = bench.Measurement{Seed: s.job.Seed, Metrics: []bench.Metric{}, Warnings: []string{}}
	s.wrong, s.failure, s.shared, s.gains = nil, nil, map[string]*sharedWarning{}, 0
	sides, err := s.open(ctx, s.roles()...)
	if err != nil {
		return nil, err
	}
	s.judge, s.host = sides[0], sides[0].host
	if err := s.describe(); err != nil {
		return nil, err
	}
	if s.lock == nil {
		waiting := func(holder string) { s.events.Stage("Waiting for the device, which is in use by " + holder) }
		if s.lock, err = devices.Acquire(ctx, []string{s.host.Device.ID}, waiting); err != nil {
			return nil, err
		}
	}
	s.events.Stage("Loading")
	if err = s.judge.load(ctx); err == nil {
		s.workloads, err = s.listWorkloads(ctx)
	}
	return sides, err
}

func (s *Session) roles() []role {
	if s.job.Best == nil {
		return []role{roleReference, roleCandidate}
	}
	return []role{roleReference, roleCandidate, roleBest}
}

// open returns a fresh process for each role, with no user code loaded yet.
func (s *Session) open(ctx context.Context, roles ...role) (sides []*side, err error) {
	for _, role := range roles {
		side := s.newSide(role)
		var output io.Writer
		if role == roleCandidate && s.judge == nil {
			output = s.events.Output
		}
		if s.pool != nil {
			err = s.pool.lend(ctx, s, side, output)
		} else {
			side.process, err = s.fork(ctx, output)
		}
		if err != nil {
			return nil, err
		}
		sides, s.sides = append(sides, side), append(s.sides, side)
	}
	return sides, together(ctx, sides, s.openSide)
}

// reopen ends the sides, and returns a new judge, candidate and best step in their place.
func (s *Session) reopen(ctx context.Context, sides []*side) ([]*side, error) {
	retire(sides)
	sides, err := s.open(ctx, s.roles()...)
	if err == nil {
		s.judge = sides[0]
	}
	return sides, err
}

func (s *Session) newSide(role role) *side {
	side := &side{role: role, name: "the reference", source: s.job.Problem.Reference, settings: s.job.Settings, seed: s.modelSeed}
	switch role {
	case roleCandidate:
		side.source = s.job.Candidate.Source
	case roleBest:
		side.name, side.source, side.shared = s.bestName(), s.job.Best.Source, s.problemModules()
	}
	return side
}

func (s *Session) openSide(ctx context.Context, side *side) (err error) {
	side.host, err = side.process.Open(ctx, side.role == roleReference, s.job.Settings.Check.TF32)
	if err == nil && s.Prelude != nil {
		err = side.debug(ctx, s.Prelude(side.host, side.source), 0)
	}
	return deviceError(err)
}

// describe notes device and method, and refuses to compare across them.
func (s *Session) describe() error {
	s.result.Device = bench.Device{Kind: s.host.Device.Kind, Name: s.host.Device.Name}
	s.result.Versions = s.host.Versions
	s.result.Method = bench.Method{Timing: "host-clock", L2Flushed: s.onGPU(), Switches: s.host.Switches}
	if s.timesOnDevice() {
		s.result.Method.Timing = "device-events"
	}
	if s.job.Settings.Pass != spec.PassForward {
		s.result.Method.Pass = s.job.Settings.Pass
	}
	if recorded := s.recordedBest(); recorded != nil {
		return recorded.Comparable(s.result.Device, s.result.Method)
	}
	return nil
}

// recordedBest returns the best step's stored measurement, or nil.
func (s *Session) recordedBest() *bench.Measurement {
	if s.job.Best == nil {
		return nil
	}
	return s.job.Best.Recorded
}

func (s *Session) bestName() string { return cmp.Or(s.job.Best.Name, "the best step") }

func (s *Session) onGPU() bool { return s.host.Device.Kind != "cpu" }

func (s *Session) timesOnDevice() bool {
	return s.onGPU() && s.job.Settings.Timing.Method == spec.MethodDevice
}

func (s *Session) since(start time.Time) time.Duration { return s.now().Sub(start) }
