// Package process starts children that never outlive their parent.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	supervisorVariable = "TENURE_SANDBOX_SUPERVISOR"
	orphanCheck        = 200 * time.Millisecond
	logLinesShown      = 5
	crashLinesShown    = 12
)

// ErrExited is for a command that ended well, but of its own accord.
var ErrExited = errors.New("exited")

// Run runs a command until ctx ends, appending its output to logFile. Any earlier exit is an error.
func Run(ctx context.Context, logFile string, command []string) error {
	log, err := os.OpenFile(logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(os.Environ(), supervisorVariable+"="+strconv.Itoa(os.Getpid()))
	tieToParent(cmd)
	err = cmd.Run()
	if ctx.Err() != nil {
		return nil
	}
	if err == nil {
		return fmt.Errorf("%s %w; see %s", filepath.Base(command[0]), ErrExited, logFile)
	}
	return fmt.Errorf("%w; %s ends with:\n%s", err, logFile, tail(logFile))
}

// tail starts at a Go program's last words, if it crashed: after them come the stacks of all its goroutines.
func tail(file string) string {
	content, err := os.ReadFile(file)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	if crash := slices.IndexFunc(lines, isCrash); crash >= 0 {
		return strings.Join(lines[crash:min(len(lines), crash+crashLinesShown)], "\n")
	}
	return strings.Join(lines[max(0, len(lines)-logLinesShown):], "\n")
}

func isCrash(line string) bool {
	return strings.HasPrefix(line, "fatal error: ") || strings.HasPrefix(line, "panic: ")
}

// UntilOrphaned returns a context that ends when this process's parent does.
func UntilOrphaned(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	parent := os.Getppid()
	go func() {
		defer cancel()
		awaitEndOf(parent)
	}()
	return ctx
}

// ExitWithSupervisor ends a process that Run started once its supervisor is gone,
// for systems whose kernel does not.
func ExitWithSupervisor() {
	supervisor, err := strconv.Atoi(os.Getenv(supervisorVariable))
	if err != nil {
		return
	}
	go func() {
		awaitEndOf(supervisor)
		os.Exit(1)
	}()
}

func awaitEndOf(parent int) {
	for os.Getppid() == parent {
		time.Sleep(orphanCheck)
	}
}
