package source

import (
	"bytes"
	"regexp"
	"slices"
)

var (
	pythonFunction = regexp.MustCompile(`^(?:async\s+)?def\s+(\w+)`)
	jitDecorator   = regexp.MustCompile(`^@\s*([\w.]*jit)\s*(?:\(|$)`)
	ownRepr        = regexp.MustCompile(`\brepr\s*=`)
)

// scanPython finds Triton's kernels, and those of CUDA sources that the file holds as strings.
func scanPython(content []byte) (found []definition) {
	mayHoldTriton := bytes.Contains(content, []byte("jit")) && bytes.Contains(content, []byte("triton"))
	if !mayHoldTriton && !mayHoldCUDA(content) {
		return nil
	}
	code, literals := blankPython(content)
	var jit []byte
	for _, s := range statements(code) {
		if match := jitDecorator.FindSubmatch(s.text); match != nil && isTritons(string(match[1]), code) {
			jit = s.text
		} else if s.text[0] != '@' && jit != nil {
			if match := pythonFunction.FindSubmatch(s.text); match != nil {
				found = append(found, definition{name: string(match[1]), Place: Place{Line: s.line}, triton: true, renamed: ownRepr.Match(jit)})
			}
			jit = nil
		}
	}
	for _, at := range literals {
		before := bytes.TrimRight(code[:at[0]], " \t\r\nrRfF")
		// A string that is no operand is a docstring.
		if !bytes.HasSuffix(before, []byte("=")) && bytes.LastIndexAny(before, "([,+") != max(len(before)-1, 0) {
			continue
		}
		for _, embedded := range scanC(content[at[0]:at[1]]) {
			embedded.Line += bytes.Count(code[:at[0]], newline)
			found = append(found, embedded)
		}
	}
	return found
}

var (
	tritonsJit    = regexp.MustCompile(`triton|gluon`)
	importedJit   = regexp.MustCompile(`\bfrom\s+triton[\w.]*\s+import\s+(?:\([^)]*|[^\n]*)\bjit\b`)
	renamedTriton = regexp.MustCompile(`\bimport\s+triton\s+as\s+(\w+)`)
)

// isTritons tells Triton's jit from Numba's, JAX's and the like.
func isTritons(decorator string, code []byte) bool {
	if tritonsJit.MatchString(decorator) {
		return true
	}
	if decorator == "jit" {
		return importedJit.Match(code)
	}
	alias := renamedTriton.FindSubmatch(code)
	return alias != nil && decorator == string(alias[1])+".jit"
}

// blankPython turns comments and strings into spaces, and says where the strings' contents were.
func blankPython(content []byte) (code []byte, literals [][2]int) {
	code = bytes.Clone(content)
	for i := 0; i < len(code); i++ {
		switch code[i] {
		case '#':
			i = blank(code, i, endOfLine(code, i)) - 1
		case '"', '\'':
			quote := content[i : i+1]
			if triple := bytes.Repeat(quote, 3); bytes.HasPrefix(content[i:], triple) {
				quote = triple
			}
			start := i + len(quote)
			end := endOfString(content, start, quote)
			literals = append(literals, [2]int{start, end})
			i = blank(code, i, min(end+len(quote), len(code))) - 1
		}
	}
	return code, literals
}

type statement struct {
	text     []byte
	line     int
	indented bool
}

// statements returns the logical lines of blanked code.
func statements(code []byte) (found []statement) {
	start, first, line, depth := 0, 1, 1, 0
	for i, c := range append(code, '\n') {
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case '\n':
			if line++; depth > 0 {
				continue
			}
			if text := bytes.TrimSpace(code[start:i]); len(text) > 0 {
				found = append(found, statement{text, first, code[start] != text[0]})
			}
			start, first, depth = i+1, line, 0
		}
	}
	return found
}

// Launchers names the top-level functions of a Python file that launch the Triton kernel function.
func Launchers(content []byte, function string) (names []string) {
	launch := regexp.MustCompile(`\b` + regexp.QuoteMeta(function) + `\)?\s*\[`)
	code, _ := blankPython(content)
	within := ""
	for _, s := range statements(code) {
		if !s.indented {
			within = ""
			if match := pythonFunction.FindSubmatch(s.text); match != nil {
				within = string(match[1])
			}
		}
		if within != "" && launch.Match(s.text) && !slices.Contains(names, within) {
			names = append(names, within)
		}
	}
	return names
}
