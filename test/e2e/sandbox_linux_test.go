package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tenure/tenure/test/harness"
)

// processesIn returns the command lines that mention a folder.
func processesIn(dir string) (commands []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if command, err := os.ReadFile(file); err == nil && strings.Contains(string(command), dir) {
			commands = append(commands, strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return commands
}

func TestSandboxLeavesNoProcessBehind(t *testing.T) {
	for name, c := range map[string]struct {
		script   string
		signal   syscall.Signal
		clusters []string
	}{
		"on Ctrl-C, with two clusters": {`exec "$@"`, syscall.SIGINT, []string{"one", "two"}},
		"when it is killed":            {`exec "$@"`, syscall.SIGKILL, []string{"one"}},
		"when its parent is killed":    {`"$@"; true`, syscall.SIGKILL, []string{"one"}},
	} {
		t.Run(name, func(t *testing.T) {
			s, dir := shared(t), t.TempDir()
			args := append([]string{"-c", c.script, "sh", harness.Binary("tenure-sandbox"), "up", "--no-controllers", "--dir", dir}, c.clusters...)
			cmd := exec.CommandContext(t.Context(), "sh", args...)
			cmd.Stderr = os.Stderr
			output, err := cmd.StdoutPipe()
			s.must(err)
			s.must(cmd.Start())
			lines := bufio.NewScanner(output)
			for range c.clusters {
				if !lines.Scan() || !strings.HasPrefix(lines.Text(), "ready ") {
					t.Fatalf("it printed %q", lines.Text())
				}
			}
			if running := processesIn(dir); len(running) <= 2*len(c.clusters) {
				t.Fatalf("only these run: %v", running)
			}
			s.must(cmd.Process.Signal(c.signal))
			if err := cmd.Wait(); (err == nil) != (c.signal == syscall.SIGINT) {
				t.Errorf("it ended with %v", err)
			}
			s.eventually(func() error {
				if left := processesIn(dir); len(left) > 0 {
					return fmt.Errorf("left behind: %v", left)
				}
				return nil
			})
		})
	}
}

func TestSandboxClaimsItsPortsFromOtherSandboxes(t *testing.T) {
	s := shared(t)
	var ports map[string]int
	s.must(json.Unmarshal(s.read(s.cluster.File("ports.json")), &ports))
	for _, name := range []string{"apiServer", "etcd", "etcdPeer"} {
		socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: ports[name]})
		if err == nil {
			s.must(socket.Close())
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			t.Errorf("a second claim to the port of %s gave %v", name, err)
		}
	}
}
