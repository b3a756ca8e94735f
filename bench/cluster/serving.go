package cluster

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ako/bench/serving"
)

const servingKind = "serving"

// Served is a serving.Report in the forms that people and programs read.
type Served struct {
	JSON json.RawMessage
	Text string
	// Measured is true if a workload was finished, and Failed if a request failed.
	Measured, Failed bool
	Folder           string
	// Error says why the benchmark did not finish.
	Error string
}

type servingInput struct {
	// Request is a gob, since JSON has no infinite rate.
	Request []byte
	Model   string
}

// Benchmark is serving.Run on a node. The result folder comes home, also that of a server that failed.
func (c *Cluster) Benchmark(ctx context.Context, request serving.Request) (served Served, err error) {
	config := &request.Config
	config.Envs = maps.Clone(config.Envs)
	maps.DeleteFunc(config.Envs, func(name, _ string) bool { return c.overrules(name) })
	if config.Envs["PORT"] == "" {
		config.Port = 0 // Another job may have a server on the same node.
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(request); err != nil {
		return served, err
	}
	job := Job{Name: config.Framework, Kind: servingKind, Input: servingInput{encoded.Bytes(), c.modelThere(config.Model)}}
	if request.OutputDir != "" {
		if err = os.MkdirAll(request.OutputDir, 0o777); err == nil {
			job.Home, err = os.MkdirTemp(request.OutputDir, ".arriving-")
		}
		if err != nil {
			return served, fmt.Errorf("make the result folder: %w", err)
		}
		defer os.RemoveAll(job.Home)
	}
	reply, err := c.Run(ctx, job)
	if err != nil {
		return served, err
	}
	if err := reply.Decode(&served); err != nil || served.Folder == "" {
		return served, err
	}
	return served, served.moveIn(job.Home, request.OutputDir)
}

// modelThere takes a folder of weights to lie at the same path on the node, unless it was sent.
func (c *Cluster) modelThere(model string) string {
	absolute, _ := filepath.Abs(model)
	if _, err := os.Stat(absolute); err != nil {
		return model
	}
	if slices.ContainsFunc(c.options.Files, func(sent string) bool { return strings.HasPrefix(absolute+"/", sent+"/") }) {
		return There(absolute)
	}
	return absolute
}

// moveIn gives the folder that has arrived a name of its own, and puts that wherever the node's path stands.
func (s *Served) moveIn(arrived, outputDir string) error {
	there, name := s.Folder, filepath.Base(s.Folder)
	s.Folder = filepath.Join(outputDir, name)
	for try := 2; ; try++ {
		err := os.Rename(filepath.Join(arrived, name), s.Folder)
		if err == nil {
			break
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
		s.Folder = filepath.Join(outputDir, fmt.Sprint(name, "_", try))
	}
	inText := strings.NewReplacer(there, s.Folder)
	inJSON := strings.NewReplacer(string(inJSON(there)), string(inJSON(s.Folder)))
	s.JSON, s.Text, s.Error = []byte(inJSON.Replace(string(s.JSON))), inText.Replace(s.Text), inText.Replace(s.Error)

	replacers := map[string]*strings.Replacer{"summary.txt": inText, "benchmark_report.json": inJSON}
	return filepath.WalkDir(s.Folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || replacers[entry.Name()] == nil {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(replacers[entry.Name()].Replace(string(content))), 0o666)
	})
}

func benchmarkServer(ctx context.Context, work Work) (any, error) {
	var input servingInput
	if err := json.Unmarshal(work.Input, &input); err != nil {
		return nil, err
	}
	var request serving.Request
	request.Config.Envs = map[string]string{} // A gob leaves out what is empty.
	if err := gob.NewDecoder(bytes.NewReader(input.Request)).Decode(&request); err != nil {
		return nil, err
	}
	if request.Config.Model, request.Progress = input.Model, work.Progress; request.OutputDir != "" {
		request.OutputDir = work.Outbox
	}
	report, err := serving.Run(ctx, request)
	var text strings.Builder
	report.WriteText(&text)
	served := Served{Text: text.String(), Measured: len(report.Results) > 0, Failed: report.Failed(), Folder: report.Folder}
	if err != nil {
		served.Error = request.Secrets().Hide(err.Error())
	}
	served.JSON, err = json.Marshal(report)
	return served, err
}
