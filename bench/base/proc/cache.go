package proc

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// CacheFile holds one JSON value that is slow to find out. Losing it costs only time, and the empty one holds nothing.
type CacheFile string

// CacheFileIn returns the file in dir that stands for key, which is plain data.
func CacheFileIn(dir string, key ...any) CacheFile {
	text, _ := json.Marshal(key)
	return CacheFile(filepath.Join(dir, fmt.Sprintf("%.10x.json", sha256.Sum256(text))))
}

// Load reports whether the file could be read into value.
func (c CacheFile) Load(value any) bool {
	text, err := os.ReadFile(string(c))
	return err == nil && json.Unmarshal(text, value) == nil
}

// Store writes value, if it can.
func (c CacheFile) Store(value any) {
	if text, err := json.Marshal(value); err == nil && os.MkdirAll(filepath.Dir(string(c)), 0o755) == nil {
		_ = os.WriteFile(string(c), text, 0o644)
	}
}
