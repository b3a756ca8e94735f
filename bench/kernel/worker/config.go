package worker

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"ako/bench/base/proc"
)

const (
	warmVariable = "AKO_WARM"
	idleVariable = "AKO_IDLE"

	defaultIdle = 10 * time.Minute
	// defaultSpares covers a step: the judge, the candidate and the best step. On a large GPU the parent keeps more.
	defaultSpares = 3
)

// config is what a parent is started with. The exported fields are its JSON argument.
type config struct {
	// Key changes with everything that a running parent cannot take on.
	Key    string  `json:"key"`
	Path   string  `json:"path"`
	Device string  `json:"device"`
	Spares int     `json:"spares"`
	IdleS  float64 `json:"idle_s"`
	// Owned makes the parent end with the command that started it.
	Owned bool `json:"owned"`

	python string
	env    []string
}

// startupVariables are read when Python, PyTorch or the driver load. All others
// reach each fork afresh.
var startupVariables = regexp.MustCompile(
	`^(PYTHON|LD_|CUDA|NVIDIA|CUBLAS|CUDNN|NCCL|HIP|ROC|HSA|AMD|GPU_|MIOPEN|TORCH|PYTORCH|TRITON|ATEN_|` +
		`OMP_|GOMP_|KMP_|MKL_|OPENBLAS|DNNL_|ONEDNN_|MALLOC_|GLIBC_|VIRTUAL_ENV=|CONDA_PREFIX=|PYENV_VERSION=|CC=)`)

func newConfig(device string) (config, error) {
	if runtime.GOOS != "linux" {
		return config{}, errors.New("kernels are measured on Linux only; name a Linux machine with --on, as in --on ssh://HOST")
	}
	python, err := findPython()
	if err != nil {
		return config{}, err
	}
	idle, err := time.ParseDuration(cmp.Or(os.Getenv(idleVariable), defaultIdle.String()))
	if err != nil || idle < time.Second {
		return config{}, fmt.Errorf("%s is %q; give a time of a second or more, such as 90s or 10m", idleVariable, os.Getenv(idleVariable))
	}
	dir, err := proc.PrivateDir()
	if err != nil {
		return config{}, err
	}
	c := config{Device: device, Spares: defaultSpares, IdleS: idle.Seconds(), python: python, env: environment()}
	// One parent for each device, which a changed environment replaces.
	name := digest(device, os.Getenv("CUDA_VISIBLE_DEVICES"), os.Getenv("HIP_VISIBLE_DEVICES"), os.Getenv("ROCR_VISIBLE_DEVICES"))
	switch warm := strings.ToLower(os.Getenv(warmVariable)); warm {
	case "", "on", "1", "true":
	case "off", "0", "false":
		c.Owned, c.Spares, name = true, 0, rand.Text()
	default:
		return config{}, fmt.Errorf("%s is %q; set it to on or off", warmVariable, warm)
	}
	c.Path = filepath.Join(dir, name+".sock")
	c.Key = c.key()
	return c, nil
}

func (c config) key() string {
	parts := []string{c.python, SourceDigest(), strconv.FormatFloat(c.IdleS, 'g', -1, 64)}
	if info, err := os.Stat(c.python); err == nil {
		parts = append(parts, info.ModTime().UTC().String())
	}
	if userPackages := filepath.Join(os.Getenv("HOME"), ".local", "lib"); exists(userPackages) {
		parts = append(parts, userPackages)
	}
	for _, entry := range slices.Sorted(slices.Values(c.env)) {
		if startupVariables.MatchString(entry) {
			parts = append(parts, entry)
		}
	}
	return digest(parts...)
}

// stem starts the path of each of the parent's files.
func (c config) stem() string { return strings.TrimSuffix(c.Path, ".sock") }

func (c config) logPath() string { return c.stem() + ".log" }

func findPython() (string, error) {
	path, err := exec.LookPath(proc.Python())
	if err != nil {
		return "", fmt.Errorf("cannot run Python (%w); set AKO_PYTHON to an interpreter that has PyTorch, or see `ako doctor`", err)
	}
	// Links are left alone: a virtual environment's interpreter is one.
	return filepath.Abs(path)
}

// environment makes PYTHONPATH absolute, since the parent serves every folder.
func environment() []string {
	env := os.Environ()
	for i, entry := range env {
		if list, ok := strings.CutPrefix(entry, "PYTHONPATH="); ok {
			folders := filepath.SplitList(list)
			for j, folder := range folders {
				if absolute, err := filepath.Abs(folder); err == nil {
					folders[j] = absolute
				}
			}
			env[i] = "PYTHONPATH=" + strings.Join(folders, string(filepath.ListSeparator))
		}
	}
	return env
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
