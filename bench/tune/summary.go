package tune

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"ako/bench"
	"ako/bench/base/plain"
	"ako/bench/stats"
	"ako/bench/tune/effects"
)

// The bounds that keep a record small.
const (
	maxRows, maxFailedRows = 200, 20
	maxValues              = 32
	maxReason              = 400
)

// Summary is what a step's record keeps of a search. Its times are those of trials, and prove no gain.
type Summary struct {
	// Params names the parameters in order, and Kernel the function whose @triton.autotune listed them.
	Params []string `json:"params"`
	Kernel string   `json:"kernel,omitempty"`
	// Only names the workloads of trials that did not take them all.
	Only []string `json:"only,omitempty"`
	// Space counts the configurations. Tried includes Cached and those with Faults.
	Space  int                 `json:"space"`
	Tried  int                 `json:"tried"`
	Cached int                 `json:"cached"`
	Faults map[bench.Fault]int `json:"faults,omitempty"`
	// Start is the code as it was. Winner is the fastest configuration that nothing refused, the start included, or nil.
	Start  *Trial `json:"start,omitempty"`
	Winner *Trial `json:"winner"`
	// Gain is set where the verdict called the winner one. Otherwise Outcome says what became of it.
	Gain    bool             `json:"gain"`
	Outcome string           `json:"outcome,omitempty"`
	Effects []effects.Effect `json:"effects,omitempty"`
	// Shapes has the best of each workload where there are several, and DispatchGain their speed over the winner's, weighted as the score is.
	Shapes       []Shape  `json:"shapes,omitempty"`
	DispatchGain *float64 `json:"dispatch_gain,omitempty"`
	// ShortList is Python for the fewest configurations of Kernel that serve all workloads.
	ShortList []string `json:"short_list,omitempty"`
	// SkipsPruning is set where Kernel has prune_configs_by, which does not guard a pinned configuration.
	SkipsPruning bool `json:"skips_pruning,omitempty"`
	// Table has the fastest trials and some failures: the values of Params, and then the time in ms or the fault.
	Table   [][]Value `json:"table"`
	Seconds Seconds   `json:"seconds"`
}

// Seconds is the time of each stage.
type Seconds struct {
	Open      float64 `json:"open"`
	Search    float64 `json:"search"`
	Finalists float64 `json:"finalists"`
	Verdict   float64 `json:"verdict"`
}

// Trial is a configuration with its result.
type Trial struct {
	Params Values `json:"params"`
	// RuntimeMS is nil for a failure, and where a harness prints no time.
	RuntimeMS *float64 `json:"runtime_ms"`
	// Ratio is its time, or its score, over that of the trial that ranks first, which may be the start's.
	Ratio     *float64           `json:"ratio,omitempty"`
	Workloads map[string]float64 `json:"workloads,omitempty"`
	// Fault is nil for a trial that passed.
	Fault  *bench.Fault `json:"fault"`
	Reason string       `json:"reason,omitempty"`
	// Finalist is set where the time is from the final, and Cut where timing stopped early.
	Finalist bool `json:"finalist,omitempty"`
	Cut      bool `json:"cut,omitempty"`
	// LosesGuard is set where it is worse on a guard than the code as it was, and so cannot win.
	LosesGuard bool `json:"loses_guard,omitempty"`
	// Cached is set where an earlier search made the trial.
	Cached bool `json:"cached,omitempty"`
}

// Shape is the best configuration for one workload.
type Shape struct {
	Name   string `json:"name"`
	Params Values `json:"params"`
	// RuntimeMS is nil where a harness prints no time.
	RuntimeMS *float64 `json:"runtime_ms"`
	// Gain is its speed over the winner's.
	Gain float64 `json:"gain"`
}

// Values holds a configuration by the parameters' names.
type Values map[string]Value

// Value is a literal of the source. In JSON, a number or a boolean is one, and anything else a string.
type Value string

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	var parsed any
	if lower := []byte(strings.ToLower(string(v))); json.Unmarshal(lower, &parsed) == nil {
		switch parsed.(type) {
		case float64, bool:
			return lower, nil
		}
	}
	return json.Marshal(string(v))
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(v))
	}
	*v = Value(data)
	return nil
}

// StartLeads reports whether the code as it was ranks first. Its values need not be those of any trial in the space.
func (s Summary) StartLeads() bool {
	return s.Start != nil && s.Start.Ratio != nil && *s.Start.Ratio == 1
}

// Describe words a configuration as `A=1 B=2`.
func (s Summary) Describe(values Values) string {
	pairs := make([]string, len(s.Params))
	for i, name := range s.Params {
		pairs[i] = name + "=" + string(values[name])
	}
	return plain.Line(strings.Join(pairs, " "))
}

func (t *tuner) values(config int) Values {
	values := Values{}
	for name, value := range t.plan.values(config) {
		values[name] = Value(value)
	}
	return values
}

// trial takes best for the cost of the fastest.
func (t *tuner) trial(a *attempt, best float64) *Trial {
	if a == nil {
		return nil
	}
	trial := &Trial{Params: t.values(a.config), Cut: a.Cut, LosesGuard: a.losesGuard, Cached: a.cached}
	if !a.passed() {
		trial.Fault, trial.Reason = &a.Fault, plain.Shorten(a.Reason, maxReason)
		return trial
	}
	if trial.RuntimeMS, trial.Finalist = a.RuntimeMS, len(a.again) > 0; a.Cost == 0 {
		trial.RuntimeMS = new(a.standing())
	}
	if len(a.Workloads) > 1 {
		trial.Workloads = a.Workloads
	}
	if !math.IsInf(best, 1) {
		trial.Ratio = new(a.standing() / best)
	}
	return trial
}

func (t *tuner) result() (r Result) {
	s, ranked, field, best := t.summary, t.ranked(), t.field(), math.Inf(1)
	for _, param := range t.plan.Params {
		s.Params = append(s.Params, param.Name)
	}
	if len(ranked) > 0 && ranked[0].passed() {
		best = field[0].standing()
	} else if len(ranked) > 0 {
		s.Outcome = "no configuration passed"
	}
	s.Space, s.Tried, s.Faults = len(t.plan.Configs), len(ranked), map[bench.Fault]int{}
	s.Start, s.Winner = t.trial(t.start(), best), t.trial(t.winner, best)
	r.Trials = []Trial{}
	var costs []effects.Trial
	for _, a := range ranked {
		if r.Trials, costs = append(r.Trials, *t.trial(a, best)), append(costs, effects.Trial{Config: a.config, MS: []float64{a.standing()}}); !a.passed() {
			s.Faults[a.Fault]++
		}
	}
	s.Table, s.Effects = table(s.Params, r.Trials), effects.OfParams(t.plan.Space, costs)
	for i, effect := range s.Effects {
		tried := slices.DeleteFunc(effect.Values, func(v effects.Value) bool { return v.Trials == 0 })
		s.Effects[i].Values = tried[:min(len(tried), maxValues)]
	}
	if t.plan.kernel != nil {
		s.Kernel, s.SkipsPruning = t.plan.kernel.Name, t.plan.kernel.Prunes
	}
	if t.winner != nil {
		t.compareWorkloads(&s, field)
	}
	r.Summary = s
	return r
}

func table(params []string, trials []Trial) (rows [][]Value) {
	var passed, failed int
	for _, trial := range trials {
		var row []Value
		for _, name := range params {
			row = append(row, trial.Params[name])
		}
		switch {
		case trial.Fault != nil && failed < maxFailedRows:
			rows, failed = append(rows, append(row, Value(*trial.Fault))), failed+1
		case trial.Fault == nil && passed < maxRows:
			figure := Value(plain.Times(trial.Ratio))
			if trial.RuntimeMS != nil {
				figure = Value(strconv.FormatFloat(*trial.RuntimeMS, 'g', 4, 64))
			}
			rows, passed = append(rows, append(row, figure)), passed+1
		}
	}
	return rows
}

// workloadsAmong returns the times, or without any, the figures in the unit of the first that is scored, such as TFLOP/s.
func workloadsAmong(metrics []bench.Metric) []bench.Metric {
	unit := "ms"
	scored := slices.IndexFunc(bench.RolesOf(metrics), func(role stats.Role) bool { return role.Weight > 0 })
	if scored >= 0 && metrics[0].Unit != unit {
		unit = metrics[scored].Unit
	}
	return slices.DeleteFunc(metrics, func(m bench.Metric) bool { return m.Unit != unit })
}

// compareWorkloads goes by each configuration's first trial, the winner's too, so that all were timed alike.
func (t *tuner) compareWorkloads(s *Summary, ranked []*attempt) {
	workloads := workloadsAmong(t.winner.metrics(t.goals))
	var trials []effects.Trial
	for _, a := range ranked {
		trial := effects.Trial{Config: a.config}
		for _, workload := range workloads {
			trial.MS = append(trial.MS, a.costOn(workload.Name))
		}
		trials = append(trials, trial)
	}
	if dispatch, ok := effects.ByWorkload(trials); ok && len(workloads) > 1 {
		var gains []float64
		for i, best := range dispatch.Each {
			shape := Shape{Name: workloads[i].Name, Params: t.values(best.Config), Gain: t.winner.costOn(workloads[i].Name) / best.MS[i]}
			if workloads[i].Unit == "ms" {
				shape.RuntimeMS = &best.MS[i]
			}
			s.Shapes, gains = append(s.Shapes, shape), append(gains, shape.Gain)
		}
		gain, _ := bench.RolesOf(workloads).Mean(gains, nil)
		s.DispatchGain = &gain
	}
	if kernel := t.plan.kernel; kernel != nil && len(t.Only) == 0 {
		for _, trial := range effects.ShortList(trials, effects.DefaultMargin) {
			pinned := t.plan.texts(trial.Config)[kernel.Place]
			s.ShortList = append(s.ShortList, pinned[1:len(pinned)-1])
		}
	}
}
