package source

import (
	"bytes"
	"strings"
)

// token is a word, a sign, or a whole preprocessor line.
type token struct {
	text string
	line int
}

func (t token) isWord() bool { return isWordByte(t.text[0]) }

// tokenize leaves out comments and literals.
func tokenize(content []byte) (tokens []token) {
	text, line := string(content), 1
	for i := 0; i < len(content); {
		end, kept := endOfToken(content, i)
		if kept {
			tokens = append(tokens, token{text[i:end], line})
		}
		line += strings.Count(text[i:end], "\n")
		i = end
	}
	return tokens
}

func endOfToken(code []byte, i int) (end int, kept bool) {
	switch rest, c := code[i:], code[i]; {
	case c <= ' ':
		return i + 1, false
	case bytes.HasPrefix(rest, []byte("//")):
		return endOfLine(code, i), false
	case bytes.HasPrefix(rest, []byte("/*")):
		return after(code, i+2, "*/"), false
	case bytes.HasPrefix(rest, []byte(`R"`)):
		delimiter, _, _ := bytes.Cut(rest[2:], []byte("("))
		return after(code, i, ")"+string(delimiter)+`"`), false
	case c == '"' || c == '\'':
		return min(endOfString(code, i+1, rest[:1])+1, len(code)), false
	case c == '#':
		return endOfDirective(code, i), true
	case isWordByte(c):
		// A number may hold quotes, as 1'000 does.
		for end = i; end < len(code) && (isWordByte(code[end]) || code[end] == '\'' && c <= '9'); {
			end++
		}
		return end, true
	}
	return i + 1, true
}

func endOfDirective(code []byte, i int) int {
	end := endOfLine(code, i)
	for end < len(code) && bytes.HasSuffix(bytes.TrimSpace(code[i:end]), []byte(`\`)) {
		i = end + 1
		end = endOfLine(code, i)
	}
	if comment := bytes.LastIndex(code[i:end], []byte("/*")); comment > 0 && !bytes.Contains(code[i:i+comment], []byte("//")) {
		return i + comment
	}
	return end
}
