package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ako/bench/trace"
	"ako/bench/trace/operator"
	"ako/bench/trace/source"
	"ako/iterate"
	"ako/iterate/plain"
)

// openKernel starts on a kernel's source. Where there is none to edit, or --op is given too, it starts on the calls that launched it.
func (h *hotSpot) openKernel(ctx context.Context, all []trace.Kernel, request operator.Request, opening *iterate.Opening) error {
	kernels, err := h.chooseKernels(all)
	if err != nil {
		return err
	}
	names := namesOf(kernels, func(k trace.Kernel) string { return k.Name })
	request.Operations = operator.Launching(request.Operations, names)
	finder, err := source.NewFinder(ctx, h.checkouts)
	if err != nil {
		return usageErrorf("--source: %v", err)
	}
	found := finder.Find(ctx, source.Kernel{Name: kernels[0].Name, File: kernels[0].File})
	switch {
	case h.op == "" && isEditable(found):
		// An operator that spends its time elsewhere does another job than this kernel.
		request.Operations = slices.DeleteFunc(request.Operations, func(o trace.Operation) bool { return !slices.Contains(names, o.Kernels[0]) })
		return openSource(ctx, found, request, opening)
	case h.op == "" && found.Resolution == source.Ambiguous && found.Kind != source.PyTorch:
		return fmt.Errorf("%s has several definitions (%s); give --source for only the folder that ran, or run ako init on its file",
			found.Function, plain.List(namesOf(found.Candidates, source.Place.String)))
	case len(request.Operations) > 0:
		opening.Notes = append(opening.Notes, fmt.Sprintf("the run is on the calls of %s that launched %s (%s)",
			request.Operations[0].Name, plain.Shorten(found.Function, 60), describeSource(found)))
		return openOperator(ctx, request, opening)
	case found.Kind == source.Inductor:
		return fmt.Errorf("torch.compile generates %s anew (%s); run ako init on a file with the function that it compiled", found.Function, describeSource(found))
	case found.Resolution == source.Unresolved && found.Kind == "":
		return fmt.Errorf("the source of %s is %s, and no operator launched it; name its checkout with --source DIR", found.Function, describeSource(found))
	}
	return fmt.Errorf("%s (%s) is tuned through its operator, and the trace shows none that ako can call", found.Function, describeSource(found))
}

func isEditable(found source.Finding) bool {
	return found.Resolution == source.Resolved && found.Kind != source.PyTorch && found.Kind != source.Inductor
}

// chooseKernels takes a whole name, or a function's with all its instances, or a part of the names of one function.
func (h *hotSpot) chooseKernels(all []trace.Kernel) ([]trace.Kernel, error) {
	function := func(k trace.Kernel) string { return source.Function(k.Name) }
	for _, differs := range []func(trace.Kernel) bool{
		func(k trace.Kernel) bool { return k.Name != h.kernel },
		func(k trace.Kernel) bool { return function(k) != h.kernel },
		func(k trace.Kernel) bool { return !strings.Contains(k.Name, h.kernel) },
	} {
		kernels := slices.DeleteFunc(slices.Clone(all), differs)
		if functions := namesOf(kernels, function); len(functions) > 1 {
			return nil, fmt.Errorf("--kernel %s fits %s; give more of the name", h.kernel, plain.List(functions))
		} else if len(functions) == 1 {
			return kernels, nil
		}
	}
	return nil, h.notThere("kernel", h.kernel, namesOf(all, func(k trace.Kernel) string { return plain.Shorten(function(k), 60) }))
}

var externC = regexp.MustCompile(`(?m)^\s*extern\s+"C"`)

func openSource(ctx context.Context, found source.Finding, request operator.Request, opening *iterate.Opening) error {
	config := &opening.Config
	config.Kernel = []string{found.File}
	if config.Harness != nil {
		return nil
	}
	content, err := os.ReadFile(found.File)
	if err != nil {
		return err
	}
	lacks := func(format string, args ...any) error {
		if len(request.Operations) > 0 {
			format, args = format+"; or add --op %s, to write that operator anew", append(args, shellWord(request.Operations[0].Name))
		}
		return fmt.Errorf("%s is at %s, but %w", found.Function, found.Place, fmt.Errorf(format, args...))
	}
	isPython := filepath.Ext(found.File) == ".py"
	if !isPython && !externC.Match(content) {
		return lacks(`that file has no extern "C" entry for ako to call; add --in-place --bench CMD, with the command that times it in its repository`)
	}
	if found.Kind == source.Triton && config.Call.Function == "" {
		launchers := source.Launchers(content, found.Function)
		if len(launchers) != 1 {
			return lacks("%s in that file launch it; add --call FUNCTION, or --in-place --bench CMD", plain.Count(len(launchers), "function"))
		}
		config.Call.Function = launchers[0]
	}
	switch {
	case config.Reference != "", config.Inputs != "" && isPython:
		return nil
	case len(request.Operations) > 0:
		_, _, err := addReference(ctx, request, opening)
		return err
	case isPython:
		return lacks("a trace records only operators' arguments, and no operator wraps it; add --inputs FILE, whose get_inputs() returns the arguments of %s()",
			cmp.Or(config.Call.Function, "its caller"))
	}
	return lacks("no operator wraps it, from which to write a reference; add --ref FILE")
}
