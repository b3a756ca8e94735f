package targets_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"ako/bench/benchtest"
)

const (
	sglangTrace = "amd-sglang-prefill/sglang_Qwen3-8B_prefilldecode.json.gz"
	vllmTrace   = "amd-vllm-decode/graph_execution.json.gz"
	llamaTrace  = "llama-2layer-h200.json.gz"
)

func sampleTrace(b *testing.B, name string) string {
	b.Helper()
	path := benchtest.Path(b, "..", "shared", "data", "traces", name)
	if _, err := os.Stat(path); err != nil {
		b.Skip("needs the recorded traces in ../shared")
	}
	return path
}

type usage struct{ seconds, cpuSeconds, megabytes float64 }

func (u usage) String() string {
	return fmt.Sprintf("%.2f s (%.2f s of CPU), %.0f MB", u.seconds, u.cpuSeconds, u.megabytes)
}

func usageOf(b *testing.B, command *exec.Cmd) (usage, []byte) {
	b.Helper()
	started := time.Now()
	output, err := command.Output()
	if err != nil {
		b.Fatalf("%v: %v\n%s", command.Args, err, output)
	}
	state := command.ProcessState
	kibibytes := state.SysUsage().(*syscall.Rusage).Maxrss
	return usage{time.Since(started).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), float64(kibibytes) * 1024 / 1e6}, output
}

func medianUsage(runs []usage) usage {
	var seconds, cpuSeconds, megabytes []float64
	for _, u := range runs {
		seconds, cpuSeconds, megabytes = append(seconds, u.seconds), append(cpuSeconds, u.cpuSeconds), append(megabytes, u.megabytes)
	}
	return usage{median(seconds), median(cpuSeconds), median(megabytes)}
}

// akoTrace runs the whole command, files included, and returns the kernels that it counted.
func akoTrace(b *testing.B, path string) (usage, int) {
	b.Helper()
	program, err := binary()
	if err != nil {
		b.Fatal(err)
	}
	used, output := usageOf(b, exec.Command(program, "trace", path, "-o", b.TempDir(), "--json"))
	var counted struct {
		Kernels struct{ Calls int } `json:"kernel_time"`
	}
	if err := json.Unmarshal(output, &counted); err != nil {
		b.Fatal(err)
	}
	return used, counted.Kernels.Calls
}

// BenchmarkTraceBesidePeer takes, in AKO_TRACE_PEER, a command with the flags of TraceLens's report for inference.
func BenchmarkTraceBesidePeer(b *testing.B) {
	path, command := sampleTrace(b, sglangTrace), os.Getenv("AKO_TRACE_PEER")
	var own, others []usage
	for range 5 {
		used, _ := akoTrace(b, path)
		own = append(own, used)
		if command != "" {
			used, _ = usageOf(b, exec.Command("sh", "-c", command+` "$@"`, "peer", "--profile_json_path", path, "--output_csvs_dir", b.TempDir()))
			others = append(others, used)
		}
	}
	ours := medianUsage(own)
	report("ako: %v", ours)
	if command == "" {
		report("set AKO_TRACE_PEER to compare")
		return
	}
	theirs := medianUsage(others)
	report("peer: %v; ako is %.1fx as fast, %.1fx by CPU time", theirs, theirs.seconds/ours.seconds, theirs.cpuSeconds/ours.cpuSeconds)
	if theirs.seconds < 10*ours.seconds {
		b.Error("the target is 10x")
	}
}

// BenchmarkTraceOfAGigabyte repeats a trace that is mostly Python stacks, one of graph replays, and one of operators and kernels.
func BenchmarkTraceOfAGigabyte(b *testing.B) {
	for _, name := range []string{sglangTrace, vllmTrace, llamaTrace} {
		path := sampleTrace(b, name)
		_, kernels := akoTrace(b, path)
		var cpuSecondsPerCopy []float64
		for _, size := range []int{1e8, 1e9} {
			long, copies := repeatTrace(b, path, size)
			used, counted := akoTrace(b, long)
			report("%s, %d times (%d MB): %v", filepath.Base(name), copies, size/1e6, used)
			cpuSecondsPerCopy = append(cpuSecondsPerCopy, used.cpuSeconds/float64(copies))
			if counted != copies*kernels {
				b.Errorf("counted %d kernels of %d", counted, copies*kernels)
			}
			if used.seconds > 20 || used.megabytes > 1000 {
				b.Error("the target is 20 s and 1 GB")
			}
		}
		growth := 10 * cpuSecondsPerCopy[1] / cpuSecondsPerCopy[0]
		if report("ten times the events take %.1f times the CPU time", growth); growth > 13 {
			b.Error("the target is about ten times")
		}
	}
}

var shiftedField = regexp.MustCompile(`"(?:ts|correlation)": *(\d+)`)

// repeatTrace writes a gzipped trace of at least size bytes of text: copies of the events, one after another in time.
func repeatTrace(b *testing.B, path string, size int) (long string, copies int) {
	b.Helper()
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	text, err := gzip.NewReader(bytes.NewReader([]byte(benchtest.Read(b, path))))
	check(err)
	var sample struct{ TraceEvents, DeviceProperties json.RawMessage }
	check(json.NewDecoder(text).Decode(&sample))
	events := sample.TraceEvents[1 : len(sample.TraceEvents)-1]
	numbers := shiftedField.FindAllSubmatchIndex(events, -1)

	long, copies = filepath.Join(b.TempDir(), "long.json.gz"), size/len(events)+1
	file, err := os.Create(long)
	check(err)
	packed, err := gzip.NewWriterLevel(file, gzip.BestSpeed)
	check(err)
	// This exceeds both the samples' microseconds and their correlations.
	const shift = 10_000_000
	buffer := fmt.Appendf(nil, `{"deviceProperties": %s, "traceEvents": [{}`, sample.DeviceProperties)
	for i := range int64(copies) {
		done := 0
		buffer = append(buffer, ',')
		for _, at := range numbers {
			number, _ := strconv.ParseInt(string(events[at[2]:at[3]]), 10, 64)
			buffer, done = strconv.AppendInt(append(buffer, events[done:at[2]]...), number+i*shift, 10), at[3]
		}
		_, err = packed.Write(append(buffer, events[done:]...))
		check(err)
		buffer = buffer[:0]
	}
	_, err = io.WriteString(packed, "]}")
	check(errors.Join(err, packed.Close(), file.Close()))
	return long, copies
}
