package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// rayEnvironment keeps Ray on loopback, and makes it notice a dead node soon.
var rayEnvironment = []string{
	"RAY_USAGE_STATS_ENABLED=0",
	// Otherwise Ray finds its own address by a socket to a public name server.
	"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0",
	"RAY_health_check_initial_delay_ms=0", "RAY_health_check_period_ms=200",
	"RAY_memory_monitor_refresh_ms=0", "RAY_enable_metrics_collection=0",
}

// cluster GPUS GPUS starts a head and a second node on loopback, with those numbers of logical GPUs.
// Their jobs see NODE as head or second, and TMPDIR as $JOBS. $HEAD and $CLIENT are the cluster's addresses.
func cluster(ts *testscript.TestScript, _ bool, gpus []string) {
	dir, err := os.MkdirTemp("", "ray") // $WORK is too long for a socket's path.
	ts.Check(err)
	ts.Defer(func() { _ = os.RemoveAll(dir) })
	// Without this file Ray asks the clouds' metadata addresses where it runs, even with usage reports off.
	ts.Check(os.WriteFile(filepath.Join(dir, "ray_bootstrap_config.yaml"), []byte("{}\n"), 0o666))
	ts.Check(os.Mkdir(filepath.Join(dir, "jobs"), 0o777))
	port, clientPort := freePort(ts), freePort(ts)
	for name, value := range map[string]string{
		"HEAD": "127.0.0.1:" + port, "CLIENT": "ray://127.0.0.1:" + clientPort, "JOBS": filepath.Join(dir, "jobs"),
		"AKO_RAY_PYTHON": os.Getenv("AKO_RAY_PYTHON"), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0",
		// With this, auto looks for no other cluster on the machine.
		"RAY_ADDRESS": "127.0.0.1:" + port,
	} {
		ts.Setenv(name, value)
	}
	startNode(ts, dir, "head", gpus[0], "--head", "--port", port, "--ray-client-server-port", clientPort,
		"--temp-dir", dir, "--include-dashboard=false", "--no-monitor")
	startNode(ts, dir, "second", gpus[1], "--address", ts.Getenv("HEAD"))
}

func startNode(ts *testscript.TestScript, dir, name, gpus string, flags ...string) {
	log, err := os.Create(ts.MkAbs(name + ".log"))
	ts.Check(err)
	defer log.Close()
	node := exec.Command(os.Getenv("AKO_RAY_PYTHON"), append([]string{
		"-u", "-m", "ray.scripts.scripts", "start", "--block", "--node-ip-address", "127.0.0.1", "--disable-usage-stats",
		"--num-cpus", "1", "--num-gpus", gpus, "--object-store-memory", "200000000", "--include-log-monitor=false",
		"--min-worker-port", "0", "--max-worker-port", "0", "--dashboard-agent-listen-port", "0",
		// A node that finds a TPU asks the metadata address about it.
		"--resources", `{"TPU": 0}`,
	}, flags...)...)
	node.Dir, node.Stdout, node.Stderr = dir, log, log
	node.Env = append([]string{
		"NODE=" + name, "HOME=" + dir, "RAY_TMPDIR=" + dir, "TMPDIR=" + ts.Getenv("JOBS"), "WORK=" + ts.Getenv("WORK"), "PATH=" + ts.Getenv("PATH"),
		// Two machines would not share the locks of their devices.
		"AKO_RUNTIME_DIR=" + filepath.Join(dir, name), "AKO_PYTHON=" + cmp.Or(ts.Getenv("AKO_PYTHON"), "python3"),
	}, rayEnvironment...)
	// Ray's processes end with the one that started them, and that ends with the test, however it ends.
	node.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	ts.Check(node.Start())
	ts.Setenv("GROUP_"+name, strconv.Itoa(node.Process.Pid))
	ts.Defer(func() {
		_ = syscall.Kill(-node.Process.Pid, syscall.SIGKILL)
		_ = node.Wait()
	})
	await(ts, false, []string{fmt.Sprintf("grep 'will now block' '%s' || ! cat '%[1]s'", log.Name())})
}

func freePort(ts *testscript.TestScript) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	ts.Check(err)
	return port
}

// lose NODE kills Ray on one of the cluster's nodes.
func lose(ts *testscript.TestScript, _ bool, args []string) {
	group, err := strconv.Atoi(ts.Getenv("GROUP_" + args[0]))
	ts.Check(err)
	ts.Check(syscall.Kill(-group, syscall.SIGKILL))
}

// await SCRIPT runs a shell line until it succeeds.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		check := exec.Command("sh", "-c", args[0])
		check.Dir, check.Env = ts.MkAbs("."), []string{"PATH=" + ts.Getenv("PATH"), "JOBS=" + ts.Getenv("JOBS")}
		output, err := check.CombinedOutput()
		if err == nil {
			return
		}
		if time.Since(start) > 3*time.Minute {
			ts.Fatalf("%s never succeeded:\n%s", args[0], output)
		}
	}
}
