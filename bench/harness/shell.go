package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

const (
	// markPrefix starts the name of a variable that every process of one sitting
	// inherits. It finds those that left the group, as under timeout(1) or torchrun.
	markPrefix = "AKO_HARNESS_"
	// drainTime lets a tee finish after its shell, and bounds the wait for a
	// background process that keeps the output open.
	drainTime = 500 * time.Millisecond

	// SweepScript kills every process that has the entry $1 in its environment.
	SweepScript = `for f in $(grep -lsxzF -e "$1" /proc/[0-9]*/environ); do f=${f%/*}; kill -9 "${f##*/}"; done`
	// watchScript waits on a pipe that only ako holds, and so outlives it by a moment.
	watchScript = `trap '' HUP INT QUIT TERM; read -r _; ` + SweepScript + `; kill -9 0`
)

// shell runs the harness's commands.
type shell struct {
	dir    string
	env    []string
	mark   string
	output io.Writer
}

// exit is how a command ended.
type exit struct {
	// status follows the shell: 128 and the signal's number for a killed command.
	status   int
	timedOut bool
}

// run gives each line that the command prints to see. No process of the command's
// group outlives the call, or ako.
func (s shell) run(ctx context.Context, script string, timeout time.Duration, see func(line), args ...string) (exit, error) {
	group, err := startGroup(ctx, s.mark)
	if err != nil {
		return exit{}, err
	}
	defer group.end()

	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stdout, stderr := splitLines(s.output, see)
	command := exec.CommandContext(limited, "/bin/sh", append([]string{"-c", script, "/bin/sh"}, args...)...)
	command.Dir, command.Env = s.dir, append(slices.Clip(s.env), s.mark)
	command.Stdout, command.Stderr = stdout, stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group.id()}
	command.WaitDelay = drainTime
	var timedOut bool
	command.Cancel = func() error {
		timedOut = true
		group.kill()
		return command.Process.Kill()
	}
	err = command.Run()
	stdout.flush()
	stderr.flush()
	// After a clean exit, what left the group and closed its output is a daemon, such
	// as a compiler cache, and may stay.
	group.strays = err != nil

	switch {
	case ctx.Err() != nil:
		return exit{}, ctx.Err()
	case timedOut, errors.Is(err, context.DeadlineExceeded):
		return exit{timedOut: true}, nil
	case command.ProcessState == nil:
		return exit{}, fmt.Errorf("run %q in %s: %w", script, s.dir, err)
	}
	if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exit{status: signalBase + int(status.Signal())}, nil
	}
	return exit{status: command.ProcessState.ExitCode()}, nil
}

// group is a process group whose leader ends it when ako dies, even by SIGKILL.
// Until the leader is reaped, the group's id cannot pass to a stranger.
type group struct {
	leader *exec.Cmd
	sweep  *exec.Cmd
	strays bool
}

func startGroup(ctx context.Context, mark string) (*group, error) {
	// Cleaning up must go on after a cancel.
	ctx = context.WithoutCancel(ctx)
	g := &group{
		leader: exec.CommandContext(ctx, "/bin/sh", "-c", watchScript, "ako-watch", mark),
		sweep:  exec.CommandContext(ctx, "/bin/sh", "-c", SweepScript, "ako-sweep", mark),
	}
	g.leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := g.leader.StdinPipe() // closed by Wait
	if err == nil {
		err = g.leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a process group: %w", err)
	}
	return g, nil
}

func (g *group) id() int { return g.leader.Process.Pid }

func (g *group) kill() { _ = syscall.Kill(-g.id(), syscall.SIGKILL) }

func (g *group) end() {
	g.kill()
	if g.strays {
		_ = g.sweep.Run()
	}
	_ = g.leader.Wait()
}
