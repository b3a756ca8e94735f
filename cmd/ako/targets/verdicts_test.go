package targets_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"ako/bench/benchtest"
	"ako/bench/stats"
)

// BenchmarkCases counts the right verdicts on the pairs beside the repository, or else on its own.
func BenchmarkCases(b *testing.B) {
	benchtest.NeedTorch(b)
	dir := benchtest.Path(b, "..", "shared", "cases")
	if _, err := os.Stat(dir); err != nil {
		dir = benchtest.Path(b, "testdata", "cases")
	}
	var total, right, peerRight float64
	for _, c := range benchtest.Cases(b, dir) {
		if c.OnlyGPU && !benchtest.HasGPU() || c.OnlyCPU && benchtest.HasGPU() {
			continue
		}
		total++
		r := ako(b, "", "bench", "--ref", c.Reference, "--solution", c.Solution)
		var speedup float64
		if r.Speedup != nil {
			speedup = *r.Speedup
		}
		if r.Correct != nil && c.Right(*r.Correct, speedup) {
			right++
		} else {
			report("ako is wrong on %s: %s%s", c.Name, r.Error, r.Reason)
		}
		if hasPeer() && benchtest.HasGPU() {
			if p := peer(c.Reference, c.Solution, "cuda"); c.Right(p.accepted, p.speedup) {
				peerRight++
			}
			b.ReportMetric(peerRight, "peer-right")
		}
	}
	b.ReportMetric(total, "pairs")
	b.ReportMetric(right, "right")
}

// tally compares two solutions again and again, as steps would, and counts the outcomes.
func tally(b *testing.B, tries int, reference, solution, against string) {
	b.Helper()
	counts := map[stats.Outcome]float64{}
	var ratios, runtimes []float64
	for try := range tries {
		r := ako(b, "", "bench", "--no-ref", "--ref", reference, "--solution", solution, "--against", against).must(b)
		counts[r.Comparison.Outcome]++
		ratios, runtimes = append(ratios, r.Comparison.Ratio), append(runtimes, *r.RuntimeMS)
		if (try+1)%10 == 0 {
			report("after %d tries: %v", try+1, counts)
		}
	}
	b.ReportMetric(float64(tries), "tries")
	b.ReportMetric(counts[stats.Improved], "improved")
	b.ReportMetric(counts[stats.Regression], "regression")
	b.ReportMetric(median(ratios), "median-ratio")
	b.ReportMetric(1000*median(runtimes), "kernel-us")
}

func BenchmarkAgainstItself(b *testing.B) {
	benchtest.NeedGPU(b)
	for _, kernel := range []string{"small-add", "triton-softmax"} {
		b.Run(kernel, func(b *testing.B) {
			solution := kernelFile(b, kernel, "solution.py")
			tally(b, 100, kernelFile(b, kernel, "reference.py"), solution, solution)
		})
	}
}

// BenchmarkTwoPercentGain's slower kernel does 2% more of the same work, on rows that it appends to the output.
func BenchmarkTwoPercentGain(b *testing.B) {
	benchtest.NeedGPU(b)
	const kernel = "triton-softmax"
	tally(b, 20, kernelFile(b, kernel, "reference.py"), kernelFile(b, kernel, "solution.py"), kernelFile(b, kernel, "slower.py"))
}

const doBench = `
import runpy, sys, torch, triton.testing
model, x = runpy.run_path(sys.argv[1])["Model"](), runpy.run_path(sys.argv[2])["get_inputs"]()[0].cuda()
print(triton.testing.do_bench(lambda: model(x), return_mode="median"))`

func BenchmarkAgainstDoBench(b *testing.B) {
	benchtest.NeedGPU(b)
	reference, solution := kernelFile(b, "triton-softmax", "reference.py"), kernelFile(b, "triton-softmax", "solution.py")
	output, err := exec.Command(benchtest.Python(), "-c", doBench, solution, reference).Output()
	if err != nil {
		b.Fatal(err)
	}
	theirs, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	if err != nil {
		b.Fatal(err)
	}
	ours := *ako(b, "", "bench", "--ref", reference, "--solution", solution).must(b).RuntimeMS
	b.ReportMetric(1000*ours, "ako-us")
	b.ReportMetric(1000*theirs, "do_bench-us")
	b.ReportMetric(100*(ours/theirs-1), "%-apart")
}

// kernelBenchProblems were picked for their range: products, reductions, scans, losses,
// convolutions, fused chains, dropout, recurrent state and whole networks, many with inputs of gigabytes.
var kernelBenchProblems = map[int][]int{
	1: {1, 3, 14, 19, 23, 36, 40, 47, 51, 63, 89, 94, 95, 97},
	2: {1, 9, 12, 15, 23, 27, 40, 66, 76, 86},
	3: {1, 4, 9, 21, 28, 33, 36, 43},
}

// BenchmarkKernelBench takes each problem, unedited, as its own solution and its own best step.
func BenchmarkKernelBench(b *testing.B) {
	benchtest.NeedGPU(b)
	root := os.Getenv("AKO_KERNELBENCH")
	if root == "" {
		b.Skip("set AKO_KERNELBENCH to the KernelBench folder of github.com/ScalingIntelligence/KernelBench")
	}
	var total, accepted, gains, peak float64
	for level := 1; level <= 3; level++ {
		for _, number := range kernelBenchProblems[level] {
			files, _ := filepath.Glob(filepath.Join(root, fmt.Sprintf("level%d/%d_*.py", level, number)))
			if len(files) != 1 {
				b.Fatalf("%s has no problem %d in level %d", root, number, level)
			}
			total++
			r := ako(b, "", "bench", "--no-ref", "--ref", files[0], "--solution", files[0], "--against", files[0])
			if r.Comparison == nil {
				report("%d/%.30s: %s%s", level, filepath.Base(files[0]), r.Error, r.Reason)
				continue
			}
			accepted++
			if r.Comparison.Outcome == stats.Improved {
				gains++
			}
			peak = max(peak, float64(r.Device.PeakMemoryMB))
			report("%d/%-30.30s %9.3f ms  %-10s %.4f %6d MB %5.1f s", level, filepath.Base(files[0]),
				*r.RuntimeMS, r.Comparison.Outcome, r.Comparison.Ratio, r.Device.PeakMemoryMB, r.took.Seconds())
		}
	}
	b.ReportMetric(total, "problems")
	b.ReportMetric(accepted, "accepted")
	b.ReportMetric(gains, "improved")
	b.ReportMetric(peak/1024, "peak-GB")
}
