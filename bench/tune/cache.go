package tune

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"ako/bench"
	"ako/bench/base/proc"
)

// keptFor is how long trials that nobody adds to stay in the cache.
const keptFor = 14 * 24 * time.Hour

// cache is a file with a line for each trial of one template under one set of conditions.
type cache struct {
	path    string
	entries []entry
}

type entry struct {
	Params map[string]string `json:"params"`
	Trial  bench.Trial       `json:"trial"`
}

// key names the trials' file. It leaves the parameters' values out, so trials outlast a winner that is written, and a list that grows.
func (t *tuner) key(job bench.Job, device bench.Device) string {
	code := maps.Clone(t.Files)
	maps.Copy(code, t.plan.template())
	device.PeakMemoryMB = 0
	sum := sha256.New()
	// All of it is plain data.
	_ = json.NewEncoder(sum).Encode([]any{code, device, job.Settings, job.Problem.Harness, t.Conditions, proc.Python(), t.Only})
	return fmt.Sprintf("%.12x.jsonl", sum.Sum(nil))
}

func openCache(dir, name string, fresh bool) (*cache, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("keeping trials: %w", err)
	}
	files, _ := os.ReadDir(dir) // A file that stays costs only space.
	for _, file := range files {
		if info, err := file.Info(); err == nil && (time.Since(info.ModTime()) > keptFor || fresh && file.Name() == name) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
	c := &cache{path: filepath.Join(dir, name)}
	content, err := os.ReadFile(c.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range bytes.Lines(content) {
		var e entry
		if json.Unmarshal(line, &e) == nil {
			c.entries = append(c.entries, e)
		}
	}
	return c, nil
}

// add starts a new line first, so that one that was cut short costs only its own trial.
func (c *cache) add(params map[string]string, trial bench.Trial) error {
	line, err := json.Marshal(entry{params, trial})
	if err != nil {
		return err
	}
	file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("keeping a trial: %w", err)
	}
	_, err = file.Write(append([]byte("\n"), line...))
	return errors.Join(err, file.Close())
}
