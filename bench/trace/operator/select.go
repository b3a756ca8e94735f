package operator

import (
	"regexp"
	"slices"
	"strings"

	"ako/bench/trace"
)

// Named returns the operations of one operator, for which mm may stand for aten::mm. It may lie
// around an operation, as aten::linear does around aten::mm, or within one, as aten::mm does in a custom operator.
func Named(operations []trace.Operation, name string) (found []trace.Operation) {
	isIt := func(call trace.Call) bool { return call.Name == name || call.Name == "aten::"+name }
	listed := slices.ContainsFunc(operations, func(o trace.Operation) bool { return isIt(o.Call) })
	for _, operation := range operations {
		switch i := slices.IndexFunc(operation.Chain, isIt); {
		case isIt(operation.Call):
			found = append(found, operation)
		case i >= 0:
			if listed && i < placeInChain(operation) {
				operation.Calls = 0 // Its own operation counts these calls.
			}
			operation.Call, operation.Chain = operation.Chain[i], operation.Chain[:i+1]
			found = append(found, operation)
		}
	}
	return found
}

func placeInChain(operation trace.Operation) int {
	return slices.IndexFunc(operation.Chain, func(call trace.Call) bool { return call.Name == operation.Name })
}

// Launching returns the operations that launched any of these kernels, if they are of the operator that took longest.
func Launching(operations []trace.Operation, kernels []string) (found []trace.Operation) {
	for _, operation := range operations {
		// PyTorch's own operator needs no other package.
		if last := len(operation.Chain) - 1; last >= 0 && namespace(operation.Name) != "aten" && namespace(operation.Chain[last].Name) == "aten" {
			operation.Call, operation.Kernels = operation.Chain[last], operation.Kernels[:min(len(operation.Kernels), 1)]
		}
		launched := slices.ContainsFunc(operation.Kernels, func(name string) bool { return slices.Contains(kernels, name) })
		if launched && IsOperator(operation.Name) && (found == nil || operation.Name == found[0].Name) {
			found = append(found, operation)
		}
	}
	return found
}

var (
	operatorName = regexp.MustCompile(`^[A-Za-z_]\w*::[A-Za-z_]\w*$`)
	// needsEngine matches collectives, labels, and operators that take their weights from a running engine.
	needsEngine = regexp.MustCompile(`^(?:c10d|_c10d_functional|symm_mem|nccl|profiler|sglang_profiler)::|^vllm::(?:moe_forward|unified_\w*attention|all_)`)
)

// IsOperator tells what one process can call through torch.ops from an autograd function, a compiled graph or a collective.
func IsOperator(name string) bool {
	return operatorName.MatchString(name) && !needsEngine.MatchString(name)
}

// NeedsImport reports whether the user has to name the module that registers an operator.
func NeedsImport(name string) bool {
	return namespace(name) != "aten" && registrars[namespace(name)] == ""
}

func namespace(operator string) string {
	before, _, _ := strings.Cut(operator, "::")
	return before
}

var (
	// A backend's own operators exist on one kind of device, and return its scratch results too.
	backendOperator = regexp.MustCompile(`^aten::(?:_|native_|cudnn_|miopen_|mkldnn_|thnn_|slow_conv|conv_depthwise)`)
	publicOperator  = regexp.MustCompile(`^aten::(?:scaled_dot_product_attention|convolution|(?:layer|rms|group|batch)_norm|softmax|log_softmax|dropout)$`)
)

// lifted returns the public operator around a backend's, or else the operation's own call.
func lifted(operation trace.Operation) trace.Call {
	own := placeInChain(operation)
	if !backendOperator.MatchString(operation.Name) || own < 0 {
		return operation.Call
	}
	for _, around := range slices.Backward(operation.Chain[:own]) {
		if publicOperator.MatchString(around.Name) {
			return around
		}
	}
	return operation.Call
}
