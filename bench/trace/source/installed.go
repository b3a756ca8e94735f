package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const pythonPatience = 5 * time.Second

// installedTrees asks the interpreter where its packages are, and imports none. Without a Python there are none.
func installedTrees(ctx context.Context) (trees []*tree) {
	ctx, cancel := context.WithTimeout(ctx, pythonPatience)
	defer cancel()
	ask := exec.CommandContext(ctx, cmp.Or(os.Getenv("AKO_PYTHON"), "python3"), "-c", `import sys; print(*sys.path, sep="\n")`)
	// A version manager's python3 is a script, whose children have to end with it.
	ask.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	ask.Cancel = func() error { return syscall.Kill(-ask.Process.Pid, syscall.SIGKILL) }
	ask.WaitDelay = time.Second
	output, _ := ask.Output()
	seen := map[string]bool{}
	for folder := range strings.SplitSeq(string(output), "\n") {
		// lib64 is often a link to lib.
		folder, err := filepath.EvalSymlinks(folder)
		if base := filepath.Base(folder); err == nil && !seen[folder] && (base == "site-packages" || base == "dist-packages") {
			seen[folder] = true
			trees = append(append(trees, editableTrees(folder)...), &tree{root: folder, installed: true})
		}
	}
	return trees
}

// editableTrees returns the checkouts that `pip install -e` linked into a folder of packages.
func editableTrees(packages string) (trees []*tree) {
	records, _ := filepath.Glob(filepath.Join(packages, "*.dist-info", "direct_url.json"))
	for _, file := range records {
		var record struct {
			URL     string `json:"url"`
			DirInfo struct {
				Editable bool `json:"editable"`
			} `json:"dir_info"`
		}
		if !readJSON(file, &record) || !record.DirInfo.Editable {
			continue
		}
		if address, err := url.Parse(record.URL); err == nil && address.Scheme == "file" {
			trees = append(trees, &tree{root: address.Path})
		}
	}
	return trees
}

// catalogueFormat changes when the scanners find other names.
const catalogueFormat = 1

// listInstalled keeps the catalogue until a package is added or removed, which changes the folder's time.
func listInstalled(ctx context.Context, root string, of language) catalogue {
	info, err := os.Stat(root)
	cache, cacheErr := os.UserCacheDir()
	if err != nil || cacheErr != nil {
		return list(ctx, root, of)
	}
	var kept struct {
		Stamp string    `json:"stamp"`
		Names catalogue `json:"names"`
	}
	file := filepath.Join(cache, "ako", "sources", fmt.Sprintf("%.8x-%s.json", sha256.Sum256([]byte(root)), of.name))
	stamp := fmt.Sprint(catalogueFormat, info.ModTime().UnixNano())
	if readJSON(file, &kept) && kept.Stamp == stamp {
		return kept.Names
	}
	kept.Stamp, kept.Names = stamp, list(ctx, root, of)
	// A file that is missing or half written only costs the next command this scan.
	if content, err := json.Marshal(kept); err == nil && ctx.Err() == nil && os.MkdirAll(filepath.Dir(file), 0o755) == nil {
		_ = os.WriteFile(file, content, 0o644)
	}
	return kept.Names
}

func readJSON(file string, into any) bool {
	content, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(content, into) == nil
}
