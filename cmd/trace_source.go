package cmd

import (
	"fmt"

	"mvdan.cc/sh/v3/syntax"

	"ako/bench/trace/source"
)

// describeSource says in a few words where a kernel comes from.
func describeSource(found source.Finding) string {
	switch {
	case found.Resolution == source.Resolved:
		return found.Place.String()
	case found.Resolution == source.Closed:
		return "closed library kernel of " + found.Library
	case found.Resolution == source.Ambiguous:
		return fmt.Sprintf("ambiguous: %s", found.Candidates[0])
	}
	return "unresolved"
}

func shellWord(text string) string {
	quoted, _ := syntax.Quote(text, syntax.LangBash)
	return quoted
}
