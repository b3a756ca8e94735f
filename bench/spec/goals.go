package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Goal says what some workloads or metrics mean for the verdict. An empty field says nothing.
type Goal struct {
	// Match is a name, in which * stands for any text.
	Match  string  `yaml:"match"`
	Role   string  `yaml:"role,omitempty"`
	Weight float64 `yaml:"weight,omitempty"`
	// Better is for a harness's figure whose unit does not tell.
	Better string `yaml:"better,omitempty"`
	// Target is a number, perhaps with a unit. It is shown, and decides nothing.
	Target string `yaml:"target,omitempty"`
}

// Values of Goal.Role.
const (
	// RolePrimary figures, if there are any, make up the score alone.
	RolePrimary  = "primary"
	RoleWeighted = "weighted"
	// RoleGuard figures must not get worse, and their gains count for nothing.
	RoleGuard = "guard"
	// RoleInfo figures are recorded and never judged.
	RoleInfo = "info"
	// RoleCheck workloads have to be right, and are never timed.
	RoleCheck = "check"
)

// Values of Goal.Better.
const (
	Lower  = "lower"
	Higher = "higher"
)

// Goals are read in order, so that a later one overrides what an earlier one says.
type Goals []Goal

// For returns all that the goals say of name.
func (goals Goals) For(name string) Goal {
	merged := Goal{Match: name}
	for _, g := range goals {
		if Matches(g.Match, name) {
			merged = Goal{name, cmp.Or(g.Role, merged.Role), cmp.Or(g.Weight, merged.Weight), cmp.Or(g.Better, merged.Better), cmp.Or(g.Target, merged.Target)}
		}
	}
	return merged
}

// OnlyChecks reports whether the workload of that name is checked and not timed.
func (goals Goals) OnlyChecks(name string) bool { return goals.For(name).Role == RoleCheck }

// ValidateForHarness refuses what only ako's own measuring can do.
func (goals Goals) ValidateForHarness() error {
	for _, g := range goals {
		if g.Role == RoleCheck {
			return &SettingError{"goals", fmt.Sprintf("%s has the role check, but a harness decides for itself what it checks and times; "+
				"have its check command cover that, or give the role info", g.Match)}
		}
	}
	return nil
}

// WithoutTargets returns what bears on a verdict.
func (goals Goals) WithoutTargets() (rules Goals) {
	for _, goal := range goals {
		if goal.Target = ""; goal != (Goal{Match: goal.Match}) {
			rules = append(rules, goal)
		}
	}
	return rules
}

// Matches reports whether name fits pattern. It knows only *, since names of shapes hold slashes and brackets.
func Matches(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, found := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 {
		return found && rest == ""
	}
	for i := 1; found && i < len(parts)-1; i++ {
		_, rest, found = strings.Cut(rest, parts[i])
	}
	return found && strings.HasSuffix(rest, parts[len(parts)-1])
}

// MatchesAny reports whether one of the names fits pattern.
func MatchesAny(pattern string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return Matches(pattern, name) })
}

var quantity = regexp.MustCompile(`^\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([\pL%]\S*)?\s*$`)

// TargetIn returns the target in a figure's unit, or nil if there is none.
func (g Goal) TargetIn(unit string) (*float64, error) {
	if g.Target == "" {
		return nil, nil
	}
	parts := quantity.FindStringSubmatch(g.Target)
	if parts == nil {
		return nil, &SettingError{"goals", fmt.Sprintf("the target %q is not a number with a unit, such as 40 us", g.Target)}
	}
	value, err := strconv.ParseFloat(parts[1], 64)
	if err == nil && (parts[2] == "" || strings.EqualFold(parts[2], unit)) {
		return &value, nil
	}
	if scale, unitErr := time.ParseDuration("1" + parts[2]); err == nil && unitErr == nil && unit == "ms" {
		return new(value * float64(scale) / float64(time.Millisecond)), nil
	}
	return nil, &SettingError{"goals", fmt.Sprintf("the target %q does not fit %s, whose unit is %q", g.Target, g.Match, unit)}
}

func (goals Goals) validate() error {
	for _, g := range goals {
		if g.Match == "" {
			return &SettingError{"goals", "each needs `match`, the name of a workload or metric, in which * stands for any text"}
		}
		if g.Target != "" && !quantity.MatchString(g.Target) {
			_, err := g.TargetIn("")
			return err
		}
		if g.Weight != 0 && !(g.Weight >= 1e-6 && g.Weight <= 1e6) {
			return &SettingError{"goals", fmt.Sprintf("the weight %g of %s is not between 1e-6 and 1e6", g.Weight, g.Match)}
		}
		if err := cmp.Or(
			oneOf("goals", cmp.Or(g.Role, RoleWeighted), RolePrimary, RoleWeighted, RoleGuard, RoleInfo, RoleCheck),
			oneOf("goals", cmp.Or(g.Better, Lower), Lower, Higher),
		); err != nil {
			return err
		}
	}
	return nil
}

// UnmarshalYAML refuses `weight: 0`, which would otherwise read as no weight given, and so as 1.
func (g *Goal) UnmarshalYAML(decode func(any) error) error {
	type fields Goal
	var given map[string]any
	if err := cmp.Or(decode((*fields)(g)), decode(&given)); err != nil {
		return err
	}
	if given["weight"] != nil && g.Weight == 0 {
		return fmt.Errorf("goals: %s has the weight 0; to leave it out of the score, give it the role guard or info", g.Match)
	}
	return nil
}
