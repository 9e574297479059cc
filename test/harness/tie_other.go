//go:build !linux

package harness

import "os/exec"

// tieToParent does nothing here: the sandbox watches its own parent.
func tieToParent(*exec.Cmd) {}
