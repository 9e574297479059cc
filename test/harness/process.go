package harness

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const startTimeout = 4 * time.Minute

// Process is a child that has said that it is ready.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}

	mu      sync.Mutex
	output  bytes.Buffer
	echo    io.Writer
	awaited string
	ready   chan struct{}
}

// Start runs a command and waits until it prints a text, if one is given.
func Start(ctx context.Context, awaited, program string, args ...string) (*Process, error) {
	//nolint:noctx // It outlives the wait.
	p := &Process{cmd: exec.Command(program, args...), exited: make(chan struct{}), awaited: awaited, ready: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	tieToParent(p.cmd)
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w (make build makes it)", err)
	}
	go func() {
		_ = p.cmd.Wait() // Stop reads the outcome.
		close(p.exited)
	}()
	if awaited == "" {
		return p, nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	select {
	case <-p.ready:
		return p, nil
	case <-p.exited:
	case <-ctx.Done():
		p.Stop()
	}
	return nil, fmt.Errorf("%s did not start: %s", program, p.Output())
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.output.Write(data); p.echo != nil {
		_, _ = p.echo.Write(data) // The process must not stall on a closed terminal.
	}
	if p.awaited != "" && strings.Contains(p.output.String(), p.awaited) {
		p.awaited = ""
		close(p.ready)
	}
	return len(data), nil
}

// Output is all that the process has printed.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Echo copies what the process prints from now on.
func (p *Process) Echo(to io.Writer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.echo = to
}

// PID identifies the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Stop asks the process to end, waits for it and returns its exit code.
func (p *Process) Stop() int {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Kill gives the process no chance to finish anything.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.exited
}
