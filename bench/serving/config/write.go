package config

import (
	"bytes"
	"maps"
	"strconv"

	"gopkg.in/yaml.v3"

	"ako/bench/serving/secret"
)

// YAML returns the benchmark as a file that Read takes. A secret becomes a reference to its variable.
func (c Config) YAML(secrets secret.Set) ([]byte, error) {
	type section = map[string]any
	envs := maps.Clone(c.Envs)
	for name, value := range envs {
		if secrets.Holds(name, value) {
			envs[name] = "${" + name + "}"
		}
	}
	for name, value := range map[string]int{
		"TP": c.TP, "CONC": c.Workload.Concurrency, "ISL": c.Workload.InputLen, "OSL": c.Workload.OutputLen, "NUM_PROMPTS": c.Workload.Prompts,
	} {
		if value > 0 {
			envs[name] = strconv.Itoa(value)
		}
	}
	envs["RANDOM_RANGE_RATIO"] = strconv.FormatFloat(c.Workload.RangeRatio, 'g', -1, 64)
	if c.BaseURL != "" {
		envs["BENCHMARK_BASE_URL"] = c.BaseURL
		if secrets.Holds("", c.BaseURL) {
			envs["BENCHMARK_BASE_URL"] = "${BENCHMARK_BASE_URL}"
		}
	}
	selection := section{"auto": c.GPUs.Auto, "candidates": c.GPUs.Candidates}
	if c.GPUs.Count > 0 {
		selection["count"] = c.GPUs.Count
	}
	tracelens := section{"enabled": c.Roofline}
	if c.GPUSpec != "" {
		tracelens["gpu_arch_config"] = c.GPUSpec
	}
	gaps := c.GapSettings
	benchmark := section{
		"run_mode": c.RunMode, "envs": envs, "gpu_selection": selection,
		"profiler": section{"torch_profiler": section{"enabled": c.Profile}, "tracelens": tracelens},
		"gap_analysis": section{
			"enabled": c.RankKernels, "top_k": gaps.TopK, "trace_start_pct": gaps.StartPct, "trace_end_pct": gaps.EndPct,
			"min_duration_us": gaps.MinDurationUS, "categories": gaps.Categories, "ignore_categories": gaps.IgnoreCategories,
			"find_kernel_sources": c.FindSources, "kernel_source_repos": c.Checkouts,
		},
		"server_lifecycle": section{"server_ready_timeout_s": c.ReadyTimeout.Seconds()},
	}
	if c.Timeout > 0 {
		benchmark["timeout_seconds"] = c.Timeout.Seconds()
	}
	for key, value := range map[string]string{
		"framework": c.Framework, "model": c.Model, "precision": c.Precision,
		"docker_image": c.DockerImage, "gpu_arch": c.GPUArch, "hf_cache_path": c.HFCache,
	} {
		if value != "" {
			benchmark[key] = secrets.Hide(value)
		}
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(section{"benchmark": benchmark})
	return text.Bytes(), err
}
