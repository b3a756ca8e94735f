package cmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

	"ako/bench/cluster"
	"ako/bench/magpie"
	"ako/bench/serving"
	"ako/bench/serving/config"
	"ako/iterate/plain"
)

// chooseRay reports whether the benchmark goes to a cluster, and leaves in c the mode in which its server starts.
func (o *servingOptions) chooseRay(c *config.Config) (bool, error) {
	asked := o.ray.address != "" && o.ray.address != rayLocal
	if c.BaseURL != "" {
		if asked {
			return false, usageErrorf("--ray starts a server on a node; leave it out to use the one that runs")
		}
		return false, nil
	}
	wanted := asked || c.RunMode == config.Ray && o.ray.address == ""
	if c.RunMode == config.Ray || wanted && o.runMode != config.Docker {
		c.RunMode = config.Local
	}
	o.ray.fromFile = magpie.Ray{Address: c.Ray.ClusterAddress, GPUs: c.Ray.NumGPUs, Env: map[string]string{}}
	if token := os.Getenv("HF_TOKEN"); token != "" {
		o.ray.fromFile.Env["HF_TOKEN"] = token
	}
	maps.Copy(o.ray.fromFile.Env, c.Ray.EnvVars)
	return wanted, nil
}

func (o *servingOptions) runOnRay(ctx context.Context, a *app, request serving.Request) error {
	gpus := &request.Config.GPUs
	options := o.ray.options(a, max(request.Config.TP, gpus.Count), nil)
	if len(gpus.Candidates) > 0 {
		a.say("ako: gpu_selection.candidates is not honoured: Ray picks each job's GPUs")
	}
	// The server gets all that Ray has reserved.
	*gpus = config.GPUSelection{}
	if o.plan {
		a.say("ako: this is for a node with %s of the Ray cluster at %s",
			plain.Count(options.GPUs, "GPU"), request.Secrets().Hide(options.Address))
		return showServingPlan(ctx, a, request)
	}
	c, err := cluster.Open(ctx, options)
	if err != nil {
		return err
	}
	defer c.Close()
	served, err := c.Benchmark(ctx, request)
	if err != nil {
		return err
	}
	report := c.Report()
	if served.Error != "" {
		if err = fmt.Errorf("on %s: %s", report.Nodes[0], served.Error); !served.Measured {
			return err
		}
	}
	where, encodingErr := json.Marshal(report)
	// The report is an object, whose keys keep their order.
	value := json.RawMessage(fmt.Appendf(nil, `%s,"cluster":%s}`, served.JSON[:len(served.JSON)-1], where))
	if err := errors.Join(encodingErr, a.emit(value, func(w io.Writer) {
		printClusterFacts(w, report)
		fmt.Fprint(w, served.Text)
	})); err != nil {
		return err
	}
	return servingStatus(a, served.Failed, err)
}
