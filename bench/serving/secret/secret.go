// Package secret keeps credentials out of what ako prints and saves. It knows them by
// the name of their variable and by their place in a URL, never by their looks.
package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Mask stands where a secret was.
const Mask = "***"

// shortest keeps a value such as 1 or true from masking ordinary words.
const shortest = 6

var (
	secretName = regexp.MustCompile(`(?i)(^|[_-])((API|ACCESS)?(TOKEN|KEY)|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTH|AUTHORIZATION)($|_)`)
	userInfo   = regexp.MustCompile(`://([^/\s]+)@`)
)

// IsName reports whether a variable or a flag of this name holds a credential.
func IsName(name string) bool { return secretName.MatchString(name) }

// Set is the secrets of one benchmark.
type Set struct{ replacer *strings.Replacer }

// In gathers the secrets among NAME=VALUE entries.
func In(entries []string) Set {
	var values []string
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		if IsName(name) && !strings.HasPrefix(value, "/") {
			values = append(values, strings.TrimSpace(value))
		}
		for _, match := range userInfo.FindAllStringSubmatch(value, -1) {
			user, password, _ := strings.Cut(match[1], ":")
			values = append(values, cmp.Or(password, user))
		}
	}
	// The longest first, in case one starts with another.
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, value := range values {
		if len(value) >= shortest {
			pairs = append(pairs, value, Mask)
		}
	}
	return Set{strings.NewReplacer(pairs...)}
}

// Hide masks the secrets in text, and the user and password of any URL.
func (s Set) Hide(text string) string {
	if s.replacer != nil {
		text = s.replacer.Replace(text)
	}
	return userInfo.ReplaceAllString(text, "://"+Mask+"@")
}

// Holds reports whether a variable must stay off command lines and out of files.
func (s Set) Holds(name, value string) bool { return IsName(name) || s.Hide(value) != value }
