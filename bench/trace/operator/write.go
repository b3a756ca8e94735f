package operator

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"
)

//go:embed reference.py.tmpl
var templates string

// page is what the templates show.
type page struct {
	Operator, Call      string
	Imports, Parameters []string
	Strided             bool
	Workloads           []pageWorkload
}

type pageWorkload struct {
	Name, Function, Summary string
	Inputs                  []string
}

var reserved = strings.Fields("self torch and as async class def del from global in is lambda not or pass with")

func pythonName(name string) string {
	if name == "self" {
		return "input"
	} else if slices.Contains(reserved, name) {
		return name + "_"
	}
	return name
}

// write returns the two files for calls of one form. What is the same in all of them becomes a constant.
func (r Request) write(calls []boundCall) (kernel, reference string, err error) {
	first := calls[0].binding
	p := page{Operator: first.operator, Imports: r.Imports}
	isInput := make([]bool, len(first.arguments))
	for i, a := range slices.Backward(first.arguments) {
		varies := slices.ContainsFunc(calls, func(c boundCall) bool { return c.arguments[i].literal != a.literal })
		passed := r.SameSignature && (p.Parameters != nil || !a.HasDefault || a.literal != a.Default)
		if isInput[i] = a.tensors != nil || a.kind == number || varies || passed; isInput[i] {
			p.Parameters = slices.Insert(p.Parameters, 0, pythonName(a.Name))
		}
	}
	p.Call = first.call(isInput)
	for n, c := range calls {
		w := pageWorkload{Name: c.Name, Function: "get_inputs", Summary: fmt.Sprintf("Calls: %d. Their time: %.1f us.", c.Calls, c.TotalUS)}
		if n > 0 {
			w.Function = fmt.Sprintf("inputs_%d", n+1)
		}
		for i, a := range c.arguments {
			if isInput[i] {
				w.Inputs = append(w.Inputs, c.input(a))
				p.Strided = p.Strided || strings.Contains(c.input(a), "strided(")
			}
		}
		p.Workloads = append(p.Workloads, w)
	}
	if kernel, err = p.render("kernel"); err == nil {
		reference, err = p.render("reference")
	}
	return kernel, reference, err
}

func (p page) render(name string) (string, error) {
	var text strings.Builder
	parsed, err := template.New("").Funcs(template.FuncMap{"join": strings.Join}).Parse(templates)
	if err == nil {
		err = parsed.ExecuteTemplate(&text, name, p)
	}
	return text.String(), err
}

// call names the arguments after the last required tensor, and leaves out those that have their default.
func (b binding) call(isInput []bool) string {
	positional := 0
	for i, a := range b.arguments {
		if !a.KeywordOnly && (a.tensors != nil && !a.isOptional() || a.kind == number || slices.Contains(reserved, a.Name)) {
			positional = i + 1
		}
	}
	var arguments []string
	for i, a := range b.arguments {
		text := a.literal
		if isInput[i] {
			text = pythonName(a.Name)
		}
		if i < positional {
			arguments = append(arguments, text)
		} else if !a.HasDefault || text != a.Default {
			arguments = append(arguments, a.Name+"="+text)
		}
	}
	return fmt.Sprintf("torch.ops.%s.%s(%s)", strings.Replace(b.operator, "::", ".", 1), b.overload, strings.Join(arguments, ", "))
}

// input returns an argument's entry in the list of inputs.
func (b binding) input(a argument) string {
	const indent = "\n        "
	comment := "  # " + pythonName(a.Name)
	switch a.kind {
	case oneTensor:
		return b.expression(a, a.tensors[0]) + "," + comment
	case tensorList:
		list := "[" + comment
		for _, t := range a.tensors {
			list += indent + "    " + b.expression(a, t) + ","
		}
		return list + indent + "],"
	}
	return a.literal + "," + comment
}
