package live

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"ako/bench/base/proc"
	"ako/bench/profile"
)

func cacheFor(kind string, key ...any) proc.CacheFile {
	dir, err := proc.CacheDir()
	if err != nil {
		return ""
	}
	return proc.CacheFileIn(filepath.Join(dir, kind), key...)
}

// cached returns the file's value, or else finds it out and keeps it. It is zero if that fails.
func cached[T any](file proc.CacheFile, find func() (T, error)) (value T) {
	if !file.Load(&value) {
		if found, err := find(); err == nil {
			value = found
			file.Store(value)
		}
	}
	return value
}

// refusalLife is how long steps go without trying a profiler again that was refused.
const refusalLife = time.Hour

// refusal remembers that a profiler may not read this machine's counters, which takes seconds to find out.
type refusal struct {
	file   proc.CacheFile
	Reason string    `json:"reason"`
	Until  time.Time `json:"until"`
}

func refusalOf(profiler profile.Profiler) *refusal {
	return &refusal{file: cacheFor("refusals", profiler.Path, os.Getuid())}
}

func (r *refusal) recall() error {
	if r.file.Load(r) && time.Now().Before(r.Until) {
		return errors.New(r.Reason)
	}
	return nil
}

// remember reports whether err is a refusal. Any other outcome ends an earlier one.
func (r *refusal) remember(err error) bool {
	if !errors.Is(err, profile.ErrCountersDenied) && !errors.Is(err, profile.ErrProfilerInit) {
		_ = os.Remove(string(r.file))
		return false
	}
	r.Reason, r.Until = err.Error(), time.Now().Add(refusalLife)
	r.file.Store(r)
	return true
}
