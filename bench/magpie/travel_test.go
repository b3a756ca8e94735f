package magpie

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"
)

func TestOnlyPathsThatWereSentAreMoved(t *testing.T) {
	for word, want := range map[string]string{
		"/my work":                      "/copy/my work",
		"-I/my work/include":            "-I/copy/my work/include",
		"PATH=/usr/bin:/p/bin:/p":       "PATH=/usr/bin:/copy/p/bin:/copy/p",
		"cd /p && cc -I/p/h '/p/a.c'":   "cd /copy/p && cc -I/copy/p/h '/copy/p/a.c'",
		"/python /usr/p/x ./p sub/p /q": "/python /usr/p/x ./p sub/p /q",
	} {
		kernel := Kernel{Dir: "/p", Test: [][]string{{word}}, place: "k.yaml:2"}
		moved := kernel.Moved([]string{"/p", "/my work"}, func(path string) string { return "/copy" + path })
		if moved.Test[0][0] != want || moved.Dir != "/copy/p" || kernel.Test[0][0] != word {
			t.Errorf("%q in %s, want %q", moved.Test[0][0], moved.Dir, want)
		}
		var arrived Kernel
		encoded, err := json.Marshal(moved)
		if err := errors.Join(err, json.Unmarshal(encoded, &arrived)); err != nil || !reflect.DeepEqual(moved, arrived) {
			t.Errorf("%+v arrived as %+v, %v", moved, arrived, err)
		}
	}
}

func TestEitherKeySelectsRay(t *testing.T) {
	const kernel = "kernel: {testcase_command: a}\n"
	for content, address := range map[string]string{
		"scheduler: {environment: ray}":             "auto",
		"ray_config: {}":                            "auto",
		"ray_config: {cluster_address: 'head:123'}": "head:123",
	} {
		config, err := parse("k.yaml", []byte(kernel+content))
		if err != nil || config.Ray == nil || config.Ray.Address != address || len(config.Ignored) > 0 {
			t.Fatalf("%s: %+v, %v", content, config, err)
		}
		if local := config.WithoutRay("why"); local.Ray != nil || len(local.Ignored) != 1 {
			t.Errorf("%s, without Ray: %+v", content, local)
		}
	}
}
