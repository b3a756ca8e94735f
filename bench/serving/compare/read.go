package compare

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"ako/bench/serving/load"
)

// maxFileBytes allows for `vllm bench serve --save-detailed`.
const maxFileBytes = 256 << 20

// MagpieThroughputs maps the keys under throughput in Magpie's report to vLLM's.
var MagpieThroughputs = map[string]string{
	"request_throughput": "request_throughput", "output_throughput": "output_throughput", "total_token_throughput": "total_token_throughput",
	"completed_requests": "completed", "total_input_tokens": "total_input_tokens", "total_output_tokens": "total_output_tokens",
	"duration_seconds": "duration",
}

// run is one run's result, by vLLM's keys.
type run map[string]any

// number returns a figure that is there and above 0, which is how other tools write a missing one.
func (r run) number(key string) (float64, bool) {
	value, _ := r[key].(float64)
	return value, value > 0
}

// read returns the runs in a file, or in all the results under a folder.
func read(path string) ([]run, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return readFile(path)
	}
	var runs []run
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if name = filepath.Join(path, name); err != nil || entry.IsDir() || !isResult(name) {
			return err
		}
		found, err := readFile(name)
		if errors.Is(err, errNoResult) {
			return nil
		}
		runs = append(runs, found...)
		return err
	})
	if err == nil && len(runs) == 0 {
		err = fmt.Errorf("%s holds no serving result", path)
	}
	return runs, err
}

// isResult leaves out traces, and Magpie's report where the client's own file says more of the same run.
func isResult(path string) bool {
	dir, name := filepath.Split(path)
	if name == "benchmark_report.json" {
		_, err := os.Stat(filepath.Join(dir, "inferencex_result.json"))
		return err != nil
	}
	return (strings.HasSuffix(name, ".json") || strings.HasSuffix(name, ".jsonl")) && !strings.Contains(name, ".trace.") && !strings.Contains(dir, "torch_trace/")
}

var (
	errNoResult = errors.New("holds no result of `ako serving`, `vllm bench serve`, SGLang or Magpie")
	// pythonNumber matches the numbers that Python writes and JSON does not have.
	pythonNumber = regexp.MustCompile(`(":\s*)(-?Infinity|NaN)\b`)
)

func readFile(path string) (runs []run, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s has more than %d MiB, which no result needs", path, maxFileBytes>>20)
	}
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes))
	if err != nil {
		return nil, err
	}
	content = pythonNumber.ReplaceAll(content, []byte(`$1"inf"`))
	for decoder := json.NewDecoder(bytes.NewReader(content)); ; {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			end := len(content)
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				end = min(end, int(syntax.Offset))
			}
			return nil, fmt.Errorf("%s:%d: this is no JSON: %w", path, 1+bytes.Count(content[:end], []byte("\n")), err)
		}
		runs = append(runs, runsIn(value)...)
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%s %w", path, errNoResult)
	}
	return runs, nil
}

func runsIn(value any) (runs []run) {
	list, _ := value.([]any)
	for _, item := range list {
		runs = append(runs, runsIn(item)...)
	}
	object, _ := value.(map[string]any)
	if sweep := object["sweep"]; sweep != nil {
		return runsIn(sweep)
	}
	whole := flatten(object)
	if _, isResult := whole["completed"].(float64); !isResult {
		return runs
	}
	if runs = runsIn(whole["runs"]); len(runs) == 0 {
		return []run{whole}
	}
	for _, r := range runs {
		for key, value := range whole {
			if _, own := r[key]; !own {
				r[key] = value
			}
		}
	}
	return runs
}

// flatten gives Magpie's and SGLang's figures vLLM's keys.
func flatten(object map[string]any) run {
	r := run{}
	aliases := strings.NewReplacer("e2e_latency", "e2el", "random_input_len", "input_len", "random_output_len", "output_len")
	for key, value := range object {
		r[aliases.Replace(key)] = value
	}
	if throughput, isMagpie := object["throughput"].(map[string]any); isMagpie {
		r["model_id"] = object["model"]
		for key, own := range MagpieThroughputs {
			r[own] = throughput[key]
		}
	}
	latencies, _ := object["latency"].(map[string]any)
	for latency, figures := range latencies {
		figures, _ := figures.(map[string]any)
		for key, value := range figures {
			r[load.LatencyKey(strings.TrimSuffix(key, "_ms"), latency)] = value
		}
	}
	return r
}
