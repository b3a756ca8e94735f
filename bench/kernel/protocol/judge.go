package protocol

import (
	"ako/bench/kernel/native"
	"ako/bench/spec"
)

// Requests that only the judge answers.
const (
	// Workloads lists the names that get_workloads gives.
	Workloads Op[WorkloadsArgs, []string] = "workloads"
	// Prepare builds the reference for one workload, and studies it.
	Prepare Op[PrepareArgs, Prepared] = "prepare"
	// Stage puts the inputs of one checked call in the first slot.
	Stage Op[StageArgs, Staged] = "stage"
	// StageKnown is Stage with the same inputs each time, for which the reference runs only once.
	StageKnown Op[None, Staged] = "stage_known"
	// Refill gives slots values that no call has seen.
	Refill Op[RefillArgs, []Slot] = "refill"
	// Verify compares a call's results with the reference's.
	Verify Op[VerifyArgs, Verified] = "verify"
	// Restage puts the inputs that failed in the first slot again.
	Restage Op[RestageArgs, Slot] = "restage"
	// FindWeaknesses looks for ways in which the test would pass a wrong kernel.
	FindWeaknesses Op[WeaknessesArgs, Weaknesses] = "weaknesses"
	// CountWork counts what the reference reads, writes and multiplies.
	CountWork Op[WorkArgs, Work] = "work"
	// Ceilings measures the GPU's peaks.
	Ceilings Op[None, Peaks] = "ceilings"
	// ReadHealth asks the driver what else goes on on the GPU.
	ReadHealth Op[None, Health] = "health"
)

// WorkloadsArgs are the arguments of Workloads.
type WorkloadsArgs struct {
	// Inputs is the path of a file that replaces get_inputs, or empty.
	Inputs string `json:"inputs"`
}

// PrepareArgs are the arguments of Prepare.
type PrepareArgs struct {
	Inputs   string      `json:"inputs"`
	Workload string      `json:"workload"`
	Values   spec.Values `json:"values"`
	// Weights is varied, initial or seeded.
	Weights string `json:"weights"`
	// Precision is empty to leave dtypes alone.
	Precision string                   `json:"precision"`
	ModelSeed int64                    `json:"model_seed"`
	InputSeed int64                    `json:"input_seed"`
	Rules     Rules                    `json:"rules"`
	Args      map[string]spec.ArgRules `json:"args"`
	Pass      string                   `json:"timed_pass"`
	// OnHost makes the weights on the CPU and then moves them, which takes longer.
	OnHost bool `json:"on_host"`
	// ForNative also finds out what only the binding of a native entry needs.
	ForNative bool `json:"for_native"`
	// Keep names the earlier workloads that the judge holds on to, to answer the same request again at no cost.
	// Unless it is nil, this one is held until the next.
	Keep []string `json:"keep"`
}

// Rules are the user's say in the tolerance. A nil bound is derived.
type Rules struct {
	RTol *float64 `json:"rtol"`
	ATol *float64 `json:"atol"`
	TF32 bool     `json:"tf32"`
	// Outputs are the tolerances of single outputs, by the names that the user gave.
	Outputs map[string]spec.Tolerance `json:"outputs"`
	// ByProblem makes objections of what only ako would refuse.
	ByProblem bool `json:"by_problem"`
}

// Prepared is what the judge has learnt of a workload.
type Prepared struct {
	Recipe    Recipe           `json:"recipe"`
	Interface native.Reference `json:"interface"`
	// CallBytes is the size of one call's inputs and outputs, and ModelBytes that of the weights.
	CallBytes  int64 `json:"call_bytes"`
	ModelBytes int64 `json:"model_bytes"`
	// LeastBytes is what a call moves if it reads each input and weight, and writes each output, once.
	LeastBytes int64   `json:"least_bytes"`
	Inputs     []Input `json:"inputs"`
	// Arguments are the names that a rule may use: the reference's parameters, and in0, in1 and so on.
	Arguments []string `json:"arguments"`
	// Gradients names the inputs and weights whose gradients a backward pass gives.
	Gradients []string `json:"gradients"`
	// Frozen names the weights that are declared no-grad.
	Frozen []string `json:"frozen"`
	// Outputs has the names of each tensor that is compared, and Hooks the reference's functions that have a say in that.
	Outputs [][]string `json:"outputs"`
	Hooks   []string   `json:"hooks"`
	// VariedWeights names the weights that started as a constant, and were moved.
	VariedWeights []string `json:"varied_weights"`
	// State names the tensors through which a call changes the output of later ones.
	State []string `json:"state"`
	// UnseenState names those that a call changes and no output shows, such as running statistics.
	UnseenState []string `json:"unseen_state"`
	ReferenceMS float64  `json:"reference_ms"`
}

// Input is one tensor among a call's arguments.
type Input struct {
	// Name is how messages speak of it, and Aliases are the Arguments that mean it.
	Name    string   `json:"name"`
	Aliases []string `json:"aliases"`
	// Scalable is true for floating-point values that are no masks or labels.
	Scalable bool `json:"scalable"`
	// Quantised is true for float8, int8 and packed codes.
	Quantised bool `json:"quantised"`
	// Output is true for a buffer whose first contents mean nothing.
	Output bool  `json:"output"`
	Bytes  int64 `json:"bytes"`
}

// WorkArgs are the arguments of CountWork.
type WorkArgs struct {
	Pass string `json:"timed_pass"`
}

// StageArgs are the arguments of Stage.
type StageArgs struct {
	// Fresh draws new inputs; otherwise the last draw is used again.
	Fresh bool `json:"fresh"`
	// Carried starts from the state that a call on the last draw leaves.
	Carried bool `json:"carried"`
	// Gradients has a backward pass follow the call.
	Gradients bool `json:"gradients"`
	// Kind and Amount say how the inputs are varied, and Only which.
	Kind   string  `json:"kind"`
	Amount float64 `json:"amount"`
	Only   []int   `json:"only"`
}

// Staged is the reply to Stage.
type Staged struct {
	Memory
	Slot Slot `json:"slot"`
	// Skipped is true when the inputs lie outside the reference's own domain.
	Skipped bool `json:"skipped"`
}

// RefillArgs are the arguments of Refill.
type RefillArgs struct {
	Slots []int `json:"slots"`
	// Fresh makes a new draw for each slot. Otherwise old ones are used, which is cheaper.
	Fresh bool `json:"fresh"`
	// Scaled and Shuffled index the inputs whose values are changed in that way.
	Scaled   []int `json:"scaled"`
	Shuffled []int `json:"shuffled"`
}

// VerifyArgs are the arguments of Verify.
type VerifyArgs struct {
	Slot   int    `json:"slot"`
	Result Result `json:"result"`
	// Scratch indexes the inputs that the call may overwrite.
	Scratch []int `json:"scratch"`
	// Keep holds on to inputs that fail, for Restage.
	Keep bool `json:"keep"`
	// Strict also holds a result that the problem accepts to ako's own tolerance.
	Strict bool `json:"strict"`
}

// Verified is the reply to Verify.
type Verified struct {
	Memory
	// Mismatch is nil for a right result.
	Mismatch *Mismatch `json:"mismatch"`
	Accuracy *Accuracy `json:"accuracy"`
	// Objections are what ako would refuse in a result that the problem's rule accepts.
	Objections []Mismatch `json:"objections"`
	// Unchecked is true when the outputs did not fit their slot.
	Unchecked bool `json:"unchecked"`
	// Overwritten indexes the inputs that the call changed, and should not have.
	Overwritten []int `json:"overwritten"`
	// Unwritten names the outputs of which a part was left out, since the reference never wrote it.
	Unwritten []string `json:"unwritten"`
	// Noise names the outputs that are rounding noise, wholly or in part, and so pass with almost any small values there.
	Noise []string `json:"noise"`
	// TippedScales names the outputs that look like the scales of quantised values, and that differ at ties.
	TippedScales []string `json:"tipped_scales"`
	// Leaning has, for each 16-bit output with a bias that is too small to fail, which way that points.
	Leaning map[string]string `json:"leaning"`
	// Ungiven names the gradients that the solution lacks, and Detached the outputs that took no upstream gradient.
	Ungiven  []string `json:"ungiven"`
	Detached []string `json:"detached"`
}

// Accuracy is a comparison's largest error, with the tolerance that applied.
type Accuracy struct {
	MaxError float64 `json:"max_error"`
	RTol     float64 `json:"rtol"`
	ATol     float64 `json:"atol"`
}

// Mismatch describes a wrong result.
type Mismatch struct {
	// Kind is values, hook, input, gradient, view, bounds, or what of the form differs: structure, type, shape or dtype.
	Kind     string `json:"kind"`
	Path     string `json:"path"`
	Expected string `json:"expected"`
	Got      string `json:"got"`

	DType     string  `json:"dtype"`
	Wrong     int64   `json:"wrong"`
	Total     int64   `json:"total"`
	NotFinite int64   `json:"not_finite"`
	MaxError  float64 `json:"max_error"`
	// Size is the typical magnitude of the expected values.
	Size  float64 `json:"size"`
	First []int   `json:"first"`
	Last  []int   `json:"last"`
	Worst []int   `json:"worst"`

	// Name is what check.outputs calls the output.
	Name string `json:"name"`
	// Codes is true for quantised values.
	Codes bool `json:"codes"`
	// Breach is bias or bulk where each element passes, and the errors taken together do not.
	// It is row, column or largest where the codes of that part, which holds Worst, have moved one way.
	// It is order where equal values have left a stable sort's order, and update where the input Origin has changed by UpdateShare
	// of what the reference changes it by. Copy is true if the reference's result is a rounded copy of a wider one.
	Breach      string  `json:"breach"`
	UpdateShare float64 `json:"update_share"`
	Origin      string  `json:"origin"`
	Copy        bool    `json:"copy"`
	// Noise is set where the worst element cancels to 0 in float64. Values up to it would have passed.
	Noise float64 `json:"noise"`
	// Bias is the mean error as a share of the values, or the share of codes that moved one way; 0 if there is none.
	Bias float64 `json:"bias"`
	// Leaning says which way: larger, smaller, higher or lower, or nothing for unsigned or packed codes.
	Leaning string `json:"leaning"`
	// Rounding is true for a miss at the level of rounding, which RTol and ATol would pass; either may be 0 for "as it is".
	Rounding bool    `json:"rounding"`
	RTol     float64 `json:"rtol"`
	ATol     float64 `json:"atol"`
	// TF32 is true if the reference errs as much in TF32, and the result would pass with that allowed.
	TF32 bool `json:"tf32"`

	// Hook is the function of the reference's file that refused the result at File and Line, or whose result was compared.
	Hook string `json:"hook"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Fatal is true if the hook ended in an assertion on the device, after which the judge can do no more.
	Fatal bool `json:"fatal"`
	// Unlike names, for a wrong gradient, the outputs that pass only thanks to a hook.
	Unlike []string `json:"unlike"`

	// Before and After are how many elements out of bounds the writes reached, of the Watched ones on each side.
	Before  int `json:"before"`
	After   int `json:"after"`
	Watched int `json:"watched"`
}

// RestageArgs are the arguments of Restage.
type RestageArgs struct {
	// Earlier stages other values, for a call that comes before the failing one.
	Earlier bool `json:"earlier"`
}

// WeaknessesArgs are the arguments of FindWeaknesses.
type WeaknessesArgs struct {
	// Thorough looks for all of them; otherwise only for Repeated and FixedInputs.
	Thorough bool `json:"thorough"`
}

// Weaknesses are the ways in which a reference and its inputs make a poor test.
type Weaknesses struct {
	Memory
	// Repeated indexes the inputs that were the same in two draws; with FixedInputs, all were.
	Repeated     []int    `json:"repeated"`
	ZerosPass    bool     `json:"zeros_pass"`
	FixedInputs  bool     `json:"fixed_inputs"`
	IgnoresInput bool     `json:"ignores_input"`
	Random       bool     `json:"random"`
	Stateful     []string `json:"stateful"`
	Unrepeatable bool     `json:"unrepeatable"`
	Constants    []string `json:"constants"`
	HasNaN       bool     `json:"has_nan"`
	// Reshaped is true if draws differ in their shapes, so that timed calls cannot use each.
	Reshaped bool `json:"reshaped"`
}

// Peaks are the most that a GPU was seen to do.
type Peaks struct {
	BytesPerSecond float64 `json:"bytes_per_second"`
	// FlopsPerSecond is by the name of a dtype.
	FlopsPerSecond map[string]float64 `json:"flops_per_second"`
	// LaunchSeconds is the time of a kernel that does next to nothing.
	LaunchSeconds float64 `json:"launch_seconds"`
}

// Work is what the timed pass of the reference needs.
type Work struct {
	// Flops is by unit, as in Peaks.
	Flops        map[string]float64 `json:"flops"`
	ReadBytes    int64              `json:"read_bytes"`
	WrittenBytes int64              `json:"written_bytes"`
	// MayGather is set where indices choose what is read, so that ReadBytes may be too high.
	MayGather bool `json:"may_gather"`
}

// Health is what the driver reports. What it does not is left empty.
type Health struct {
	Driver    string   `json:"driver"`
	Throttles []string `json:"throttles"`
	// Others counts the processes on the GPU that are not ako's.
	Others int `json:"others"`
}
