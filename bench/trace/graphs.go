package trace

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ako/bench/trace/events"
	"ako/bench/trace/roofline"
)

// graph is the kernel launches of one capture, in order.
type graph struct {
	// batch is the size that it was captured for, or 0.
	batch    int
	launches []captured
}

type captured struct {
	origin
	// kernel is empty on CUDA.
	kernel string
}

// graphs explains replays by captures.
type graphs struct {
	catalog *catalog
	all     []graph
	// answers is by batch and sequence of kernels, of which a trace has few.
	answers map[replayKey][]origin
	// These count replays: all, those that fit no capture or several unlike ones, and those left without shapes.
	replays, unexplained, shapeless int
}

type replayKey struct {
	file    *events.File
	batch   int
	kernels string
}

var captureSpan = regexp.MustCompile(`^capture_(\d+)_`)

// addCaptures takes the graphs that a file recorded being captured. batch serves where no annotation gives one.
func (g *graphs) addCaptures(h *host, batch int) {
	file := h.file
	if !hasCall(file, func(name string) bool { return strings.Contains(name, "BeginCapture") }) {
		return
	}
	sizes := newNest(slices.DeleteFunc(slices.Clone(file.Annotations), func(e events.Event) bool { return !captureSpan.MatchString(file.Name(e)) }))
	ran := map[int64]bool{}
	for _, e := range file.GPU {
		ran[e.Correlation] = true
	}
	var open *graph
	var last events.Event
	for _, call := range slices.SortedStableFunc(slices.Values(file.APICalls), byThreadAndTime) {
		switch name := file.Name(call); {
		case strings.Contains(name, "BeginCapture"):
			open, last = &graph{batch: batch}, events.Event{Thread: call.Thread, End: call.Start}
			if i := sizes.at(call.Thread, call.Start); i != none {
				open.batch, _ = strconv.Atoi(captureSpan.FindStringSubmatch(file.Name(sizes.spans[i]))[1])
			}
		case open == nil || call.Thread != last.Thread:
		case strings.Contains(name, "EndCapture"):
			g.all, open = append(g.all, *open), nil
		// A driver's call within the runtime's is the same launch.
		case strings.Contains(name, "Launch") && strings.Contains(name, "Kernel") && !ran[call.Correlation] && middle(call) >= last.End:
			open.launches, last = append(open.launches, captured{h.originOf(call), file.Args[call.Args].Kernel}), call
		}
	}
}

func hasCall(file *events.File, matches func(name string) bool) bool {
	return slices.ContainsFunc(file.APICalls, func(e events.Event) bool { return matches(file.Name(e)) })
}

// explain returns an origin for each GPU event of one replay.
func (g *graphs) explain(file *events.File, indexes []int32, batch int) []origin {
	var kernels []events.Event
	var sequence []byte
	for _, i := range indexes {
		if e := file.GPU[i]; e.Kind == events.Kernel && !runtimeKernel(file.Name(e)) {
			kernels = append(kernels, e)
			sequence = append(strconv.AppendInt(sequence, int64(e.Name)<<32|int64(e.Thread), 36), ' ')
		}
	}
	key := replayKey{file, batch, string(sequence)}
	answer, known := g.answers[key]
	if !known {
		answer = g.align(file, kernels, batch)
		g.answers[key] = answer
	}
	g.replays++
	if answer == nil {
		g.unexplained++
	} else if !slices.ContainsFunc(answer, func(o origin) bool { return o.site.Dims != nil }) {
		g.shapeless++
	}
	origins := slices.Repeat([]origin{withoutOperator(graphReplay)}, len(indexes))
	for k, i := range indexes {
		if e := file.GPU[i]; len(answer) > 0 && e.Kind == events.Kernel && !runtimeKernel(file.Name(e)) {
			origins[k], answer = answer[0], answer[1:]
		}
	}
	return origins
}

// runtimeKernel reports whether a kernel is how ROCm replays a copy or a memset.
func runtimeKernel(name string) bool { return strings.HasPrefix(name, "__amd_rocclr_") }

// align returns what all captures that fit a replay agree on: operators with their arguments, operators alone, or nil.
func (g *graphs) align(file *events.File, kernels []events.Event, batch int) []origin {
	var fitting, sized [][]origin
	nearest := 0
	for _, candidate := range g.all {
		origins := candidate.fit(file, kernels)
		if origins == nil {
			continue
		}
		fitting = append(fitting, origins)
		// Engines pad a batch to the next captured size, and never to twice its own.
		switch size := candidate.batch; {
		case batch == 0 || size == 0:
			sized = append(sized, origins)
		case size < batch || size >= 2*batch || nearest != 0 && size > nearest:
		case size == nearest:
			sized = append(sized, origins)
		default:
			sized, nearest = [][]origin{origins}, size
		}
	}
	if agree(sized) {
		return sized[0]
	}
	if len(sized) > 0 {
		fitting = sized
	}
	for _, origins := range fitting {
		for i := range origins {
			origins[i].site, origins[i].operationCall = g.catalog.withoutArguments(origins[i].site), origins[i].opCall
		}
	}
	if agree(fitting) {
		return fitting[0]
	}
	return nil
}

func agree(answers [][]origin) bool {
	return len(answers) > 0 && !slices.ContainsFunc(answers, func(other []origin) bool {
		return !slices.EqualFunc(answers[0], other, func(a, b origin) bool { return a.site == b.site })
	})
}

// fit pairs each kernel with a launch, or returns nil.
func (c graph) fit(file *events.File, kernels []events.Event) []origin {
	switch {
	case len(kernels) == 0 || len(kernels) != len(c.launches):
		return nil
	case slices.ContainsFunc(c.launches, func(l captured) bool { return l.kernel == "" }):
		return c.fitByOrder(file, kernels)
	}
	// Branches of a graph run in any order, so the nth kernel of a name is taken for the nth launch of it.
	byName := map[string][]origin{}
	for _, launch := range c.launches {
		name := strings.TrimSuffix(launch.kernel, ".kd")
		byName[name] = append(byName[name], launch.origin)
	}
	origins := make([]origin, len(kernels))
	for i, e := range kernels {
		name := strings.TrimSuffix(file.Name(e), ".kd")
		if len(byName[name]) == 0 {
			return nil
		}
		origins[i], byName[name] = byName[name][0], byName[name][1:]
	}
	return origins
}

// fitByOrder has only the order to go by, which holds on a single stream.
func (c graph) fitByOrder(file *events.File, kernels []events.Event) []origin {
	origins := make([]origin, len(kernels))
	for i, e := range kernels {
		origins[i] = c.launches[i].origin
		if e.Thread != kernels[0].Thread || !couldLaunch(origins[i].site.signature, file.Name(e)) {
			return nil
		}
	}
	return origins
}

// couldLaunch rules out the pairs that names alone show to be wrong.
func couldLaunch(op *signature, kernel string) bool {
	isATen, native := strings.HasPrefix(op.Name, "aten::"), strings.Contains(kernel, "at::native::")
	switch category := op.model.Category; {
	case category == roofline.Inductor:
		return strings.HasPrefix(kernel, "triton_") && (strings.HasPrefix(op.Name, kernel) || strings.HasPrefix(kernel, op.Name))
	case isATen && category == roofline.GEMM:
		return !native
	case isATen && category == roofline.Elementwise:
		return native || strings.Contains(strings.ToLower(kernel), "memcpy")
	}
	return true
}
