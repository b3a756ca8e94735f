package magpie

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

func TestAKernelTravelsWholeAndLeavesItsOriginal(t *testing.T) {
	kernel := Kernel{Dir: "/p", Env: []string{"A=b"}, Compile: [][]string{{"cc"}}, Test: [][]string{{"run"}}, place: "k.yaml:2"}
	want := Kernel{Dir: "/P", Env: []string{"A=B"}, Compile: [][]string{{"CC"}}, Test: [][]string{{"RUN"}}, place: "k.yaml:2"}
	var arrived Kernel
	encoded, err := json.Marshal(kernel.Moved(strings.ToUpper))
	if err := errors.Join(err, json.Unmarshal(encoded, &arrived)); err != nil || !reflect.DeepEqual(arrived, want) || kernel.Test[0][0] != "run" {
		t.Errorf("%+v arrived as %+v, %v", kernel, arrived, err)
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
