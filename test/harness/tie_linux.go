package harness

import (
	"os/exec"
	"syscall"
)

// tieToParent ends the child when this process dies, and keeps Ctrl-C from reaching it out of turn.
func tieToParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setpgid: true}
}
