package cmd

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"ako/bench/serving/config"
	"ako/bench/serving/load"
)

// workloads returns every combination of the values given.
func (o *servingOptions) workloads(c config.Config) ([]load.Workload, error) {
	const mostWorkloads, promptsPerStream, secondsAtRate = 1000, 10, 30
	w := c.Workload
	w.Prompts, w.Burstiness = givenOr(o.flags, "num-prompts", o.prompts, w.Prompts), o.burstiness
	w.RangeRatio = givenOr(o.flags, "range-ratio", o.rangeRatio, w.RangeRatio)
	var rates []float64
	for _, text := range o.rates {
		rate, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return nil, usageErrorf("--request-rate has %q; give requests a second, or inf", text)
		}
		if rates = append(rates, rate); !math.IsInf(rate, 1) && c.Envs["CONC"] == "" {
			w.Concurrency = 0
		}
	}
	if slices.Contains(o.concurrency, 0) {
		return nil, usageErrorf("--concurrency must be at least 1")
	}
	if max(len(o.inputLen), 1)*max(len(o.outputLen), 1)*max(len(o.concurrency), 1)*max(len(rates), 1) > mostWorkloads {
		return nil, usageErrorf("a sweep has at most %d workloads", mostWorkloads)
	}
	all := vary([]load.Workload{w}, o.inputLen, func(w *load.Workload, n int) { w.InputLen = n })
	all = vary(all, o.outputLen, func(w *load.Workload, n int) { w.OutputLen = n })
	all = vary(all, o.concurrency, func(w *load.Workload, n int) { w.Concurrency = n })
	all = vary(all, rates, func(w *load.Workload, rate float64) { w.Rate = rate })
	for i, w := range all {
		if w.Prompts == 0 && !o.flags.Changed("num-prompts") {
			usual := promptsPerStream * float64(cmp.Or(w.Concurrency, c.Workload.Concurrency))
			if !math.IsInf(w.Rate, 1) {
				usual = max(promptsPerStream, min(secondsAtRate*w.Rate, load.MaxPrompts))
			}
			all[i].Prompts = int(usual)
		}
		if err := all[i].Check(); err != nil {
			return nil, usageError{err}
		}
	}
	return all, nil
}

func vary[T comparable](workloads []load.Workload, values []T, set func(*load.Workload, T)) (varied []load.Workload) {
	if len(values) == 0 {
		return workloads
	}
	for _, w := range workloads {
		for _, value := range distinct(values) {
			set(&w, value)
			varied = append(varied, w)
		}
	}
	return varied
}

func goodputLimits(entries []string) (load.Limits, error) {
	limits := load.Limits{}
	for entry := range strings.FieldsSeq(strings.Join(entries, " ")) {
		latency, amount, _ := strings.Cut(strings.ToLower(entry), ":")
		if !strings.HasSuffix(amount, "s") {
			amount += "ms"
		}
		limit, err := time.ParseDuration(amount)
		if err != nil || limit <= 0 || !slices.Contains(load.Limited, latency) {
			return nil, usageErrorf("--goodput has %q; give ttft, tpot or e2el, a colon and a limit in ms, as in ttft:200", entry)
		}
		limits[latency] = limit
	}
	return limits, nil
}
