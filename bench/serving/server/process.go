package server

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"ako/bench/harness"
	"ako/bench/serving/load"
	"ako/bench/serving/secret"
)

const (
	// stopGrace is how long a server has to end by itself.
	stopGrace                = 5 * time.Second
	firstPause, longestPause = 10 * time.Millisecond, 500 * time.Millisecond
	healthTimeout            = 30 * time.Second
	// notFound is the status of env(1) for a program that is not there.
	notFound = 127

	// keeperScript leads the server's process group and waits on a pipe that only ako holds. However ako
	// ends, it then kills the processes that carry the mark $1, removes the container $2, and kills the group.
	keeperScript = `trap '' HUP INT QUIT TERM; exec >/dev/null; read -r _; ` + harness.SweepScript +
		`; [ -z "$2" ] || timeout -s KILL 60 docker rm -f "$2"; kill -9 0`
)

// Server is a server that ako has started.
type Server struct {
	program string
	process *exec.Cmd
	ended   chan struct{}
	log     *log

	keeper *exec.Cmd
	leash  io.Closer
}

// Start starts a server, whose output goes to out with its secrets masked. Call Stop once.
func Start(l Launch, out io.Writer, secrets secret.Set) (*Server, error) {
	if _, err := FreePort(l.port); err != nil {
		return nil, err
	}
	s := &Server{program: l.Command[0], ended: make(chan struct{}), log: &log{out: out, secrets: secrets}}
	mark := "AKO_SERVING=" + l.id
	if err := s.startKeeper(l, mark); err != nil {
		return nil, fmt.Errorf("start the server's process group: %w", err)
	}
	// env looks for the program on the PATH that the server is given.
	s.process = exec.Command("/usr/bin/env", l.Command...)
	s.process.Env = slices.Concat(os.Environ(), l.Env, []string{mark, "PYTHONUNBUFFERED=1"})
	s.process.Stdout, s.process.Stderr = s.log, s.log
	s.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: s.keeper.Process.Pid}
	s.process.WaitDelay = time.Second
	if err := s.process.Start(); err != nil {
		s.release()
		return nil, err
	}
	go func() {
		_ = s.process.Wait() // Died reads the status.
		s.log.flush()
		close(s.ended)
	}()
	return s, nil
}

func (s *Server) startKeeper(l Launch, mark string) error {
	container := ""
	if l.container {
		container = l.id
	}
	s.keeper = exec.Command("/bin/sh", "-c", keeperScript, "ako-keeper", mark, container)
	// A step that ends this ako kills all that carries its mark, and the keeper must outlive that.
	s.keeper.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "AKO_HARNESS_") })
	s.keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	ready, err := s.keeper.StdoutPipe()
	if err == nil {
		s.leash, err = s.keeper.StdinPipe()
	}
	if err == nil {
		err = s.keeper.Start()
	}
	if err == nil {
		_, _ = io.Copy(io.Discard, ready) // It closes its output once it ignores signals.
	}
	return err
}

func (s *Server) release() {
	_ = s.leash.Close()
	_ = s.keeper.Wait() // It ends by its own kill.
}

// Stop asks the server to end, and then ends whatever is left of it.
func (s *Server) Stop() {
	_ = syscall.Kill(-s.keeper.Process.Pid, syscall.SIGTERM)
	select {
	case <-s.ended:
	case <-time.After(stopGrace):
	}
	s.release()
	_ = s.process.Process.Kill() // In case it left both the group and the mark behind.
	<-s.ended
}

// Died returns nil while the server runs, and otherwise how it ended, with the end of its log.
func (s *Server) Died(within time.Duration) error {
	select {
	case <-s.ended:
	case <-time.After(within):
		return nil
	}
	if s.process.ProcessState.ExitCode() == notFound {
		return fmt.Errorf("%s is not installed, or not on PATH; install it, set another run_mode, or give --url for a running server%s", s.program, s.log.excerpt())
	}
	return fmt.Errorf("the server ended (%s); from its log:%s", s.process.ProcessState, s.log.excerpt())
}

// AwaitHealth returns once the server is ready for requests.
func (s *Server) AwaitHealth(ctx context.Context, client *load.Client, limit time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("server_lifecycle.server_ready_timeout_s (%v) ran out", limit))
	defer cancel()
	for pause := firstPause; ctx.Err() == nil; pause = min(pause*3/2, longestPause) {
		try, cancel := context.WithTimeout(ctx, healthTimeout)
		healthy := client.Healthy(try)
		cancel()
		if healthy {
			return nil
		}
		if err := s.Died(pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("the server was not healthy when %w; from its log:%s", context.Cause(ctx), s.log.excerpt())
}
