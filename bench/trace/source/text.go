package source

import "bytes"

var newline = []byte("\n")

// blank turns code[start:end] into spaces, so that lines and offsets hold. It returns end.
func blank(code []byte, start, end int) int {
	for i := start; i < end; i++ {
		if code[i] != '\n' {
			code[i] = ' '
		}
	}
	return end
}

func endOfLine(code []byte, start int) int {
	if length := bytes.IndexByte(code[start:], '\n'); length >= 0 {
		return start + length
	}
	return len(code)
}

// after returns the offset that follows the first mark from start on, or the end.
func after(code []byte, start int, mark string) int {
	if length := bytes.Index(code[start:], []byte(mark)); length >= 0 {
		return start + length + len(mark)
	}
	return len(code)
}

// endOfString returns the offset of the closing quote. A line's end closes a single one, so that a stray quote spoils little.
func endOfString(code []byte, start int, quote []byte) int {
	for i := start; i < len(code); i++ {
		if code[i] == '\\' {
			i++
		} else if code[i] == quote[0] && bytes.HasPrefix(code[i:], quote) || code[i] == '\n' && len(quote) == 1 {
			return i
		}
	}
	return len(code)
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
