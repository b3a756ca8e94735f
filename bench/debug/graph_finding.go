package debug

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ako/bench/base/plain"
)

// mostLines is the longest stretch of unmatched lines that still counts as a finding.
const mostLines = 3

// repair is a small edit with which the solution is right.
type repair struct {
	At step
	// Changes has the new text of each line.
	Changes map[int]string
	// Widens is true if the edit only replaces narrow dtypes.
	Widens bool
}

func (g *graphSearch) place(at step) string { return placeOf(g.Failure, at.Frame) }

func (g *graphSearch) findingAt(at step, details ...string) Finding {
	finding := Finding{File: g.Path(at.File), Line: &at.Line, Op: at.name(), Details: details}
	if files, err := readSources([]string{at.File}); err == nil && at.Line <= len(files[0].lines) {
		finding.Source = strings.TrimSpace(files[0].lines[at.Line-1])
	}
	return finding
}

func (g *graphSearch) withRepair(r repair) Answer {
	finding := g.findingAt(r.At)
	for i, line := range slices.Sorted(maps.Keys(r.Changes)) {
		lead := "It is right on these inputs with"
		if g.divergence.ForwardOnly {
			lead = "Its forward pass is right on these inputs with"
		}
		if i > 0 {
			lead = fmt.Sprintf("and, on line %d,", line)
		}
		finding.Details = append(finding.Details, fmt.Sprintf("%s\n  %s", lead, r.Changes[line]))
	}
	if at := g.divergence.At; at != nil && at.Frame != r.At.Frame && g.divergence.isExact() {
		finding.Details = append(finding.Details, fmt.Sprintf("It shows at %s.", g.place(*at)))
		finding.Op = cmp.Or(finding.Op, at.name())
	}
	// A line that runs no operation gives a bound, an index or a constant to one that does.
	finding.Op = cmp.Or(finding.Op, "argument")
	if r.Widens && g.described != nil && g.described.RelativeError != nil {
		g.described.Cause = CauseRounding
	}
	return finding.Because("it is wrong without its compilers, and right with one edit")
}

func (g *graphSearch) withoutRepair() Answer {
	p := g.divergence
	if p.Loose && !slices.Contains([]string{"overwrites", "out-of-bounds"}, p.Kind) {
		return Inconclusive.Because("no small edit gives the reference's outputs, and its hooks allow other values, so a difference shows no fault")
	}
	if p.At == nil && p.Gradients != nil {
		return Inconclusive.Because("the forward pass is right, and neither a line nor a small edit explains the gradient")
	}
	if p.At == nil {
		return Inconclusive.Because("it is wrong without its compilers, in none of your own lines")
	}
	var evidence string
	switch p.Kind {
	case "overwrites":
		evidence = "This writes into an input."
	case "out-of-bounds":
		evidence = "This reads outside its tensor; look at its mask and offsets."
	case "unwritten":
		evidence = "Some of this memory reaches the result without having been written."
	case "output-unwritten":
		evidence = "This reads an output before it is written, or leaves part of one unwritten."
	case "gradient", "untracked", "returns-none", "nan-derivative":
		return g.inBackwardPass()
	case "overflow":
		evidence = "This overflows to infinity, on finite operands."
	case "unfinished":
		evidence = "The values match the reference's up to here."
	case "dropped":
		evidence = "The values match the reference's up to here, and with the step that is missing the result is right."
	case "substituted":
		evidence = fmt.Sprintf("With the reference's value here (%s), the result is right.", g.describeStep(p.Reference))
	case "same-operands":
		evidence = fmt.Sprintf("The reference gets another value from the same operands (%s).", g.describeStep(p.Reference))
	default:
		if len(p.Lines) > mostLines {
			return Inconclusive.Because("it is wrong without its compilers; no value matches the reference's in %s", g.describeLines(p.Lines))
		}
		evidence = "From here on, no value on the way to the result matches one of the reference's."
	}
	finding := g.findingAt(*p.At, evidence)
	if p.Dropped != nil {
		finding.Details = append(finding.Details, fmt.Sprintf("The reference goes on with %s.", g.describeStep(p.Dropped)))
	}
	if len(p.Lines) > 1 && p.Kind != "same-operands" {
		finding.Details = append(finding.Details, fmt.Sprintf("The fault may be in any of %s.", g.describeLines(p.Lines)))
	}
	return finding.Because("it is wrong without its compilers, and its values leave the reference's")
}

// isExact reports whether the values are known to go wrong at d.At, and not only to differ there.
func (d divergence) isExact() bool {
	return !d.Loose && !slices.Contains([]string{"unmatched", "gradient", "untracked"}, d.Kind)
}

// inBackwardPass answers for a gradient that no edit mends.
func (g *graphSearch) inBackwardPass() Answer {
	p := g.divergence
	if len(p.Lines) > mostLines {
		return Inconclusive.Because("the gradient is wrong without its compilers, and no small edit mends it; look at %s", g.describeLines(p.Lines))
	}
	finding := g.findingAt(*p.At)
	switch p.Kind {
	case "returns-none":
		positions := strings.Trim(bracketed(p.Arguments), "[]")
		finding.Details = []string{fmt.Sprintf("This gives None at index %s, where the forward's argument needs a gradient.", positions)}
	case "untracked":
		finding.Details = []string{"Autograd does not follow this step, so no gradient passes through it.",
			"Take out detach() or no_grad(), or give a kernel a backward pass with torch.autograd.Function."}
	case "nan-derivative":
		finding.Details = []string{"Autograd's derivative of this line has NaN. Masking its result does not help; mask its operand."}
	default:
		finding.Details = []string{"The wrong gradient comes out of this line. No small edit mends it: look for a missing term, or a wrong saved value."}
	}
	if len(p.Lines) > 1 {
		finding.Details = append(finding.Details, fmt.Sprintf("The fault may be in any of %s.", g.describeLines(p.Lines)))
	}
	return finding.Because("the forward pass is right, and a gradient is wrong without its compilers")
}

// describeStep takes nil for a value that none of the reference's lines computes.
func (g *graphSearch) describeStep(s *step) string {
	if s == nil {
		return "an input or a weight, as it is"
	}
	return s.name() + " at " + g.place(*s)
}

// describeLines gives the range of the lines in each file.
func (g *graphSearch) describeLines(lines []step) string {
	var files, ranges []string
	numbers := map[string][]int{}
	for _, at := range lines {
		files = plain.AppendNew(files, at.File)
		numbers[at.File] = append(numbers[at.File], at.Line)
	}
	for _, file := range files {
		text := fmt.Sprintf("%s:%d", g.Path(file), slices.Min(numbers[file]))
		if len(numbers[file]) > 1 {
			text += fmt.Sprintf("-%d", slices.Max(numbers[file]))
		}
		ranges = append(ranges, text)
	}
	return strings.Join(ranges, ", ")
}

// usualNames are those by which users know the operations that PyTorch and Triton name otherwise.
var usualNames = map[string]string{
	"to_copy": "to", "mm": "matmul", "bmm": "matmul", "addmm": "linear", "convolution": "conv", "unsafe_view": "view",
	"fadd": "add", "fsub": "sub", "fmul": "mul", "fdiv": "div", "fp_trunc": "to", "fp_ext": "to",
}

func (s step) name() string {
	name := strings.TrimPrefix(strings.TrimPrefix(s.Op, "_"), "native_")
	return cmp.Or(usualNames[name], name)
}
