package servingtest

import (
	"cmp"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// Main stands in for vLLM, SGLang or Atom, and takes their flags for the address and the trace's folder.
// As `PROGRAM around COMMAND...` it serves only while COMMAND runs, which finds it at $URL.
//
// Variables set its ways: STAND_IN_TPOT is a duration, STAND_IN_TRACE a file that the profiler writes, and
// the request with the number STAND_IN_FAIL gets status 500, while that of STAND_IN_DIE ends the server.
func Main() {
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(option("--host"), "127.0.0.1"), cmp.Or(option("--port"), option("--server-port"), "0")))
	if err != nil {
		log.Fatal(err)
	}
	server := &Server{Key: os.Getenv("VLLM_API_KEY"), Before: misbehave}
	server.TPOT, _ = time.ParseDuration(os.Getenv("STAND_IN_TPOT"))
	if dir := cmp.Or(option("--profiler-config.torch_profiler_dir"), option("--torch-profiler-dir"), os.Getenv("SGLANG_TORCH_PROFILER_DIR")); dir != "" {
		server.StopProfile = func() { copyTrace(dir) }
	}
	if len(os.Args) < 3 || os.Args[1] != "around" {
		log.Fatal(http.Serve(listener, server))
	}
	go func() { log.Fatal(http.Serve(listener, server)) }()
	command := exec.Command(os.Args[2], os.Args[3:]...)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	command.Env = append(os.Environ(), "URL=http://"+listener.Addr().String(), "HELD_PORT="+port)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	_ = command.Run() // Its status is passed on.
	os.Exit(command.ProcessState.ExitCode())
}

func option(name string) string {
	if i := slices.Index(os.Args, name); i >= 0 && i+1 < len(os.Args) {
		return os.Args[i+1]
	}
	return ""
}

func misbehave(n int, w http.ResponseWriter, _ Request) bool {
	switch strconv.Itoa(n) {
	case os.Getenv("STAND_IN_DIE"):
		fmt.Println("RuntimeError: CUDA error: an illegal memory access was encountered")
		os.Exit(3)
	case os.Getenv("STAND_IN_FAIL"):
		http.Error(w, "the engine is overloaded", http.StatusInternalServerError)
		return true
	}
	return false
}

func copyTrace(dir string) {
	trace, err := os.ReadFile(os.Getenv("STAND_IN_TRACE"))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "worker-rank-0.1.pt.trace.json"), trace, 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}
