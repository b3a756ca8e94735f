package source

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

const (
	globalKeyword = "__global__"
	// cutlassGlobal is CUTLASS's macro for it.
	cutlassGlobal = "CUTLASS_GLOBAL"
	// anyScope stands for namespaces that a macro names.
	anyScope = "*"
)

var (
	macroName   = regexp.MustCompile(`^[A-Z_][A-Z\d_]+$`)
	notFunction = regexp.MustCompile(`^(?:__\w+__|noexcept|requires|decltype|sizeof)$`)
)

// mayHoldCUDA leaves off the first underscores, which are so common that they slow the search.
func mayHoldCUDA(content []byte) bool { return bytes.Contains(content, []byte(globalKeyword[2:])) }

// scanC finds the kernels that CUDA or HIP source defines. It expands no macro and reads both sides of an #if.
func scanC(content []byte) (found []definition) {
	if !mayHoldCUDA(content) && !bytes.Contains(content, []byte(cutlassGlobal)) {
		return nil
	}
	var at nesting
	tokens := tokenize(content)
	for i, t := range tokens {
		switch {
		case t.text[0] == '#':
			at.follow(strings.Fields(t.text[1:]))
		case t.text == "{":
			at.braces = append(at.braces, namespaceBefore(tokens[:i]))
		case t.text == "}" && len(at.braces) > 0:
			at.braces = at.braces[:len(at.braces)-1]
		case strings.Contains(t.text, "NAMESPACE") && strings.Contains(t.text, "BEGIN"):
			at.macro = []string{anyScope}
		case (t.text == globalKeyword || t.text == cutlassGlobal) && !at.disabled():
			if kernel, defined := readKernel(tokens[i+1:]); defined && !slices.ContainsFunc(found, kernel.sameLine) {
				kernel.scope = slices.Concat(at.macro, slices.Concat(at.braces...), kernel.scope)
				kernel.templateParameters = countTemplateBefore(tokens, i)
				found = append(found, kernel)
			}
		}
	}
	return found
}

func (d definition) sameLine(other definition) bool {
	return d.Line == other.Line && d.name == other.name
}

// nesting is where in a file the scan stands.
type nesting struct {
	macro []string
	// braces holds the namespaces that each open brace entered, which for most is none.
	braces     [][]string
	conditions []condition
}

type condition struct {
	braces [][]string
	never  bool
}

// follow starts each branch of an #if from the same braces, since each may open its own.
func (n *nesting) follow(directive []string) {
	last := len(n.conditions) - 1
	switch {
	case len(directive) == 0:
	case strings.HasPrefix(directive[0], "if"):
		never := len(directive) > 1 && directive[1] == "0" && !slices.Contains(directive, "||")
		n.conditions = append(n.conditions, condition{slices.Clone(n.braces), never})
	case last < 0:
	case strings.HasPrefix(directive[0], "el"):
		n.braces, n.conditions[last].never = slices.Clone(n.conditions[last].braces), false
	case strings.HasPrefix(directive[0], "endif"):
		n.conditions = n.conditions[:last]
	}
}

func (n *nesting) disabled() bool {
	return slices.ContainsFunc(n.conditions, func(c condition) bool { return c.never })
}

// namespaceBefore returns the namespaces that a brace after these tokens enters.
func namespaceBefore(tokens []token) (names []string) {
	for _, t := range slices.Backward(tokens) {
		switch {
		case t.text == "namespace":
			slices.Reverse(names)
			return names
		case t.text == ":" || t.text == "inline":
		case !t.isWord():
			return nil
		case macroName.MatchString(t.text):
			names = append(names, anyScope)
		default:
			names = append(names, t.text)
		}
	}
	return nil
}

// readKernel reads what follows __global__. The name is the last one that is called before the body,
// since launch bounds and their macros stand before it.
func readKernel(tokens []token) (kernel definition, defined bool) {
	depth := 0
	for i, t := range tokens {
		switch {
		case t.text == ";", t.text == "{" && depth == 0:
			return kernel, t.text == "{" && kernel.name != ""
		case t.text == ")":
			depth--
		case t.text == "(":
			if depth++; depth > 1 {
				continue
			}
			head := withoutTemplateArguments(tokens[:i])
			if last := len(head) - 1; last >= 0 && head[last].isWord() && !notFunction.MatchString(head[last].text) {
				kernel = definition{name: head[last].text, Place: Place{Line: head[last].line}, scope: qualifiers(head[:last]), arity: arity{parameters: countListAt(tokens[i:])}}
			}
		}
	}
	return kernel, false
}

func withoutTemplateArguments(head []token) []token {
	depth := 0
	for i, t := range slices.Backward(head) {
		switch {
		case t.text == ">":
			depth++
		case t.text == "<" && depth > 0:
			depth--
		case depth == 0:
			return head[:i+1]
		}
	}
	return nil
}

// qualifiers returns a and b of a head that ends in a::b::.
func qualifiers(head []token) []string {
	n := len(head)
	if n < 3 || head[n-1].text != ":" || head[n-2].text != ":" || !head[n-3].isWord() {
		return nil
	}
	return append(qualifiers(head[:n-3]), head[n-3].text)
}

func countTemplateBefore(tokens []token, global int) int {
	for i, t := range slices.Backward(tokens[:global]) {
		if t.text == "template" && tokens[i+1].text == "<" {
			return countListAt(tokens[i+1:])
		} else if t.text == ";" || t.text == "{" || t.text == "}" {
			break
		}
	}
	return 0
}

func countListAt(tokens []token) int {
	var list strings.Builder
	for _, t := range tokens {
		if t.text[0] == '#' || t.text == "{" {
			break
		}
		list.WriteString(t.text)
	}
	return countItems(list.String())
}

// inScope reports whether a definition's namespaces can be those of a kernel.
func inScope(defined, launched []string) bool {
	switch {
	case len(defined) == 0:
		return len(launched) == 0
	case defined[0] == anyScope:
		return inScope(defined[1:], launched) || len(launched) > 0 && inScope(defined, launched[1:])
	}
	return len(launched) > 0 && defined[0] == launched[0] && inScope(defined[1:], launched[1:])
}
