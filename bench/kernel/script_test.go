package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"ako/bench"
	"ako/bench/benchtest"
	"ako/bench/kernel/protocol"
	"ako/bench/kernel/worker"
	"ako/bench/spec"
)

// scriptedCall is what a script knows of a call.
type scriptedCall struct {
	// process counts the processes that have loaded this kernel, and number this one's calls; both from 1.
	process, number int
	// Workload and weights are the judge's latest, and variation is that of the slot.
	workload, weights, variation string
	varied                       []int
}

// scriptedKernel says how long a call takes on the device and whether it is wrong.
type scriptedKernel struct {
	ms    func(scriptedCall) float64
	wrong func(scriptedCall) bool
	// dies ends the process before a request.
	dies func(scriptedCall) bool
	// launchMS is added to a call's wall time, and clockRate scales what its own clock reads.
	launchMS, clockRate float64
	weights             protocol.Weights
}

// compiledMS is the time of the reference under torch.compile.
const compiledMS = 0.75

func takes(ms float64) scriptedKernel {
	return scriptedKernel{ms: func(scriptedCall) float64 { return ms }}
}

// script stands in for Python on a GPU. Its clock moves only by the calls that are made.
type script struct {
	// quiet counts the holds on the spares, and quietAfter those that outlasted Measure.
	quiet, quietAfter int

	candidate, best scriptedKernel
	// rivals are by the names of their files.
	rivals   map[string]scriptedKernel
	prepared protocol.Prepared
	// callBytes has the size of a call, by workload.
	callBytes  map[string]int64
	checkTakes time.Duration
	// fatalVariation is the kind on which the judge dies.
	fatalVariation string

	mutex sync.Mutex
	clock time.Time
	noise *rand.Rand
	// prepares are the requests that set the judge up, and loads counts the processes of each file.
	prepares []protocol.PrepareArgs
	loads    map[string]int
	// stage and refill are the latest of those requests.
	stage  protocol.StageArgs
	refill protocol.RefillArgs
	// rules are the latest that were set, and miss, if any, is how a wrong result is described.
	rules protocol.Rules
	miss  *protocol.Mismatch
	// choices lists each timed batch and each check, in order.
	choices []string
}

// job has a best step if the script has.
func (s *script) job(t *testing.T) bench.Job {
	t.Helper()
	dir := t.TempDir()
	source := func(name string) spec.Source { return spec.SourceAt(benchtest.Write(t, dir, name, "")) }
	job := bench.Job{Problem: spec.Problem{Reference: source("reference")}, Candidate: bench.Variant{Source: source("candidate")}, Settings: spec.Defaults(), Seed: 1}
	if s.best.ms != nil {
		job.Best = &bench.Variant{Source: source("best")}
	}
	return job
}

func (s *script) session(job bench.Job) *Session {
	s.noise, s.loads, s.prepares, s.choices = rand.New(rand.NewPCG(1, 2)), map[string]int{}, nil, nil
	if s.prepared.Inputs == nil {
		s.prepared.Inputs = []protocol.Input{{Name: "input 0", Aliases: []string{"x"}, Scalable: true}}
	}
	session := newSession(job, bench.Events{})
	session.fork = func(context.Context, io.Writer) (process, error) { return &scriptedProcess{script: s}, nil }
	session.forkBare = func(context.Context) (process, error) { return &scriptedProcess{script: s}, nil }
	session.now = func() time.Time { return s.clock }
	session.quiet = func(context.Context) func() {
		s.quiet++
		return func() { s.quiet-- }
	}
	return session
}

func (s *script) measure(t *testing.T, job bench.Job) bench.Measurement {
	t.Helper()
	session := s.session(job)
	defer session.Close()
	m, err := session.Measure(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	s.quietAfter = s.quiet
	return m
}

type scriptedProcess struct {
	*script
	file   string
	kernel scriptedKernel
	call   scriptedCall
	ended  bool
}

func (p *scriptedProcess) Open(context.Context, bool, string) (protocol.Host, error) {
	return protocol.Host{Device: protocol.Device{Kind: "cuda", Name: "scripted", ID: "GPU-scripted", Memory: 80 << 30, FencesStreams: true}}, nil
}

func (p *scriptedProcess) SetUp() []worker.Request { return nil }
func (p *scriptedProcess) Pause()                  {}
func (p *scriptedProcess) Resume()                 {}
func (p *scriptedProcess) FindStrays()             {}
func (p *scriptedProcess) Ended() bool             { return p.ended }
func (p *scriptedProcess) Close()                  { p.ended = true }
func (p *scriptedProcess) CloseAndWait()           { p.ended = true }

func (p *scriptedProcess) Call(_ context.Context, op string, args, reply any, _ worker.Limits) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.ended = p.ended || p.kernel.dies != nil && p.kernel.dies(p.call)
	if stage, ok := args.(protocol.StageArgs); p.ended || ok && stage.Kind == p.fatalVariation {
		return &worker.ExitError{}
	}
	text, err := json.Marshal(p.answer(args))
	if err != nil {
		return fmt.Errorf("%s: %w", op, err)
	}
	return json.Unmarshal(text, reply)
}

func (p *scriptedProcess) answer(args any) any {
	switch args := args.(type) {
	case protocol.LoadArgs:
		p.file = filepath.Base(args.Source.Entry)
		p.kernel = map[string]scriptedKernel{"reference": takes(4), "candidate": p.candidate, "best": p.best}[p.file]
		if rival, ok := p.rivals[p.file]; ok {
			p.kernel = rival
		}
		p.loads[p.file]++
		p.call.process = p.loads[p.file]
	case protocol.PrepareArgs:
		p.prepares = append(p.prepares, args)
		prepared := p.prepared
		prepared.CallBytes = cmp.Or(p.callBytes[args.Workload], prepared.CallBytes)
		if args.Weights != string(weightsVaried) {
			prepared.VariedWeights = nil
		}
		return prepared
	case protocol.SetRulesArgs:
		p.rules = args.Rules
	case protocol.BuildArgs:
		if args.Compile {
			p.kernel = takes(compiledMS)
		}
		weights := p.kernel.weights
		if len(p.prepares) == 0 || p.prepares[len(p.prepares)-1].Weights != string(weightsVaried) {
			weights.Missing = nil
		}
		return weights
	case protocol.StageArgs:
		p.stage = args
		return protocol.Staged{Slot: fmt.Appendf(nil, "%q", args.Kind)}
	case protocol.RefillArgs:
		p.stage, p.refill = protocol.StageArgs{}, args
		return slices.Repeat([]string{"timed"}, len(args.Slots))
	case protocol.RunArgs:
		return p.run(args.Calls)
	case protocol.SlotArgs:
		p.choices = append(p.choices, "build ahead")
	case protocol.BurstArgs:
		return p.spend(float64(args.Count) * p.kernel.ms(p.call))
	case protocol.VerifyArgs:
		p.clock = p.clock.Add(p.checkTakes)
		p.choices = append(p.choices, fmt.Sprint("check ", args.Slot))
		if string(args.Result) == "true" {
			found := cmp.Or(p.miss, &protocol.Mismatch{Kind: "values", Path: "output", Total: 1, Got: "1", Expected: "2"})
			p.ended = found.Fatal
			return protocol.Verified{Mismatch: found}
		}
	}
	return nil
}

func (p *scriptedProcess) run(calls []protocol.Call) (reply protocol.RunReply) {
	judged := p.prepares[len(p.prepares)-1]
	for _, call := range calls {
		p.call.number++
		p.call.varied = p.stage.Only
		p.call.workload, p.call.weights, p.call.variation = judged.Workload, judged.Weights, string(call.Slot[1:len(call.Slot)-1])
		ms := p.kernel.ms(p.call) * (1 + p.noise.NormFloat64()/1000)
		if !call.OnDevice {
			ms += p.kernel.launchMS
		}
		wrong := p.kernel.wrong != nil && p.kernel.wrong(p.call)
		reply.Calls = append(reply.Calls, protocol.Timed{MS: p.spend(ms), Result: fmt.Append(nil, wrong)})
	}
	if len(calls) > 1 {
		p.choices = append(p.choices, fmt.Sprint(p.file, slices.IndexFunc(calls, func(call protocol.Call) bool { return call.NewBuffers })))
	}
	return reply
}

// spend moves the clock on, and returns what the kernel's own clock makes of that.
func (p *scriptedProcess) spend(ms float64) float64 {
	p.clock = p.clock.Add(milliseconds(ms))
	return ms * cmp.Or(p.kernel.clockRate, 1)
}
