package precision

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ako/bench"
	"ako/bench/worker"
)

// compileStep is a back end, a graph pass, a decomposition or a lowering that torch.compile applied.
type compileStep struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Defined is where the user wrote it, and is nil for PyTorch's own. Applied is the first line of the model that it changed.
	Defined *worker.Frame `json:"defined"`
	Applied *worker.Frame `json:"applied"`
}

func (s compileStep) String() string { return s.Kind + " " + s.Name }

// compilePlan steers torch.compile. The zero value only turns its caches off.
type compilePlan struct {
	backend string
	config  worker.Args
	without []compileStep
}

func (p compilePlan) steer() bench.Function {
	return bench.Function{Name: "compiling.steer", Args: worker.Args{"backend": p.backend, "config": p.config, "without": stepNames(p.without)}}
}

func stepNames(steps []compileStep) []string {
	var names []string
	for _, step := range steps {
		names = append(names, step.String())
	}
	return names
}

// tryPlan compiles again in the process at hand, if there is one.
func (l *lab) tryPlan(ctx context.Context, plan compilePlan) (effect, error) {
	if l.compiler == nil {
		return l.try(ctx, bench.Variant{Before: []bench.Function{plan.steer()}})
	}
	if err := l.compiler.Ask(ctx, plan.steer(), nil); err != nil {
		return effect{}, err
	}
	outcome, err := l.repeat(ctx, l.compiler)
	if !outcome.Right() && outcome.Fault != bench.FaultWrong {
		l.closeCompiler()
	}
	return l.effectOf(outcome), err
}

// The back ends that PyTorch offers for this, each of which adds one part of the compiler.
const (
	noCompiler     = "none"
	dynamoOnly     = "eager"
	withAutograd   = "aot_eager"
	withDecomposed = "aot_eager_decomp_partition"
)

func (l *lab) torchCompile(ctx context.Context) (Answer, error) {
	backends := []string{noCompiler, dynamoOnly}
	if l.makeup.usesInductor() {
		backends = append(backends, withAutograd, withDecomposed)
	}
	for _, backend := range backends {
		l.Progress("Compiling with the back end " + backend)
		result, err := l.tryPlan(ctx, compilePlan{backend: backend})
		if err != nil {
			return Answer{}, err
		} else if !result.gone && result.broken == "" {
			return l.blameBackend(ctx, backend)
		} else if !result.gone && backend == noCompiler {
			return Inconclusive.Because("without torch.compile it does not run: %s", result.broken), nil
		}
	}
	if answer, err := l.blameStep(ctx, "", "pass", "lowering", "decomposition"); err != nil || answer.Result != "" {
		return answer, err
	}
	own := l.makeup.Steps[slices.IndexFunc(l.makeup.Steps, func(s compileStep) bool { return s.Kind == "backend" })]
	evidence := fmt.Sprintf("it is right with the back end %s, and fails with %s", backends[len(backends)-1], own.Name)
	if own.Defined != nil {
		return l.stepFinding([]compileStep{own}).Because("%s", evidence), nil
	}
	return l.blameCompiler(ctx, l.findingAt(nil, "code generation of "+own.Name), evidence)
}

// blameBackend answers for the first of PyTorch's back ends with which the solution fails.
func (l *lab) blameBackend(ctx context.Context, backend string) (Answer, error) {
	switch backend {
	case noCompiler:
		return Clean.Because("it fails without torch.compile too"), nil
	case dynamoOnly:
		return l.findingAt(nil, "Dynamo", "Look for Python state that is read once, when the graph is traced.").
			Because("it is right without torch.compile, and fails with the back end %s", dynamoOnly), nil
	case withAutograd:
		return l.findingAt(nil, "AOTAutograd", "Look for a custom operator that changes or returns an input without declaring it.").
			Because("it is right with the back end %s, and fails with %s", dynamoOnly, withAutograd), nil
	}
	if answer, err := l.blameStep(ctx, backend, "decomposition"); err != nil || answer.Result != "" {
		return answer, err
	}
	return l.findingAt(nil, "the partitioner").Because("it is right with the back end %s, and fails with %s", withAutograd, backend), nil
}

// blameStep looks for the steps without which the error is gone, and returns no answer if there are none.
func (l *lab) blameStep(ctx context.Context, backend string, kinds ...string) (Answer, error) {
	cures := func(steps []compileStep) (bool, error) {
		l.Progress("Compiling without " + describeSteps(steps))
		result, err := l.tryPlan(ctx, compilePlan{backend: backend, without: steps})
		return result.gone, err
	}
	for _, group := range l.suspectGroups(backend, kinds) {
		steps, err := culprits(group, cures)
		if err != nil {
			return Answer{}, err
		} else if len(steps) == 0 {
			continue
		}
		finding, evidence := l.stepFinding(steps), "it is right without "+describeSteps(steps)
		if steps[0].Defined == nil && steps[0].Kind == "lowering" {
			// An operator that is not lowered also ends a fusion, and gets a buffer of its own.
			return l.blameCompiler(ctx, finding, evidence)
		}
		return finding.Because("%s", evidence), nil
	}
	return Answer{}, nil
}

// suspectGroups puts the user's steps first. PyTorch's passes go one by one, since it cannot do without some of them.
func (l *lab) suspectGroups(backend string, kinds []string) [][]compileStep {
	var own, passes [][]compileStep
	builtIn := map[string][]compileStep{}
	for _, step := range l.makeup.Steps {
		switch {
		case !slices.Contains(kinds, step.Kind):
		case step.Kind == "decomposition" && backend == "" && l.makeup.usesInductor():
			// A back end has cleared these.
		case step.Defined != nil:
			own = append(own, []compileStep{step})
		case step.Kind == "pass":
			passes = append(passes, []compileStep{step})
		default:
			builtIn[step.Kind] = append(builtIn[step.Kind], step)
		}
	}
	return slices.Concat(own, passes, [][]compileStep{builtIn["decomposition"], builtIn["lowering"]})
}

func describeSteps(steps []compileStep) string {
	const mostNamed = 3
	if len(steps) > mostNamed {
		return fmt.Sprintf("the %s and %d more", steps[0], len(steps)-1)
	}
	return "the " + strings.Join(stepNames(steps), " and the ")
}

func (l *lab) stepFinding(steps []compileStep) Finding {
	step := steps[0]
	finding := l.findingAt(cmp.Or(step.Defined, step.Applied), strings.TrimPrefix(describeSteps(steps), "the "))
	if step.Defined != nil && step.Applied != nil {
		model := l.findingAt(step.Applied, "")
		finding.Details = []string{fmt.Sprintf("It first rewrites %s: %s", model.Place(), model.Source)}
	}
	return finding
}

// staleCache answers for an error that the survey, which compiles afresh, did not see.
func (l *lab) staleCache(ctx context.Context) (Answer, error) {
	if !l.makeup.compiles() {
		return l.notReproduced(), nil
	}
	subject, _, err := l.Start(ctx, bench.Variant{})
	if subject == nil {
		return l.notReproduced(), err
	}
	defer subject.Close()
	seen, err := outcomes(ctx, subject, surveyCalls)
	if err != nil || seen[0].Right() || !allAlike(seen) {
		return l.notReproduced(), err
	}
	return l.findingAt(nil, "cache of torch.compile",
		"The cache does not see changes to decompositions, lowerings or a pass with a fixed uuid(). Clear it, or set TORCHINDUCTOR_CACHE_DIR to a new folder.").
		Because("it is right when compiled afresh, and fails with the cached graph"), nil
}
