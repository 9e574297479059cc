// Package harness starts real control planes and Tenure as child processes, for the tests, the
// benchmarks and the demo. The binaries are in the folder that TENURE_BIN names.
package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Binary returns the path of tenure or tenure-sandbox.
func Binary(name string) string {
	path := filepath.Join(cmp.Or(os.Getenv("TENURE_BIN"), "bin"), name)
	if name == "tenure" {
		return cmp.Or(os.Getenv("TENURE_CONTROLLER"), path)
	}
	return path
}

// Cluster is one control plane. Its data, address and credentials stay in Dir between Stop and Start.
type Cluster struct {
	Name, Dir string
	// Flags go to tenure-sandbox up.
	Flags []string
	// Embedded ignores TENURE_SERVER_BINARIES, as for an upgrade.
	Embedded bool
	// Binaries, if set, is a folder with the servers of another version.
	Binaries string
	// Yields lets other processes have the processor first.
	Yields bool
	*Process
}

// Start returns once the cluster serves.
func (c *Cluster) Start(ctx context.Context) (err error) {
	args := append([]string{"up", c.Name, "--dir", c.Dir}, c.Flags...)
	if stock := cmp.Or(c.Binaries, os.Getenv("TENURE_SERVER_BINARIES")); stock != "" && !c.Embedded {
		args = append(args, "--server-binaries", stock)
	}
	program := Binary("tenure-sandbox")
	if c.Yields {
		program, args = "nice", append([]string{"-n", "5", program}, args...)
	}
	c.Process, err = Start(ctx, "ready "+c.Name, program, args...)
	return err
}

// File returns the path of one of the cluster's files.
func (c *Cluster) File(name string) string { return filepath.Join(c.Dir, c.Name, name) }

// Kubeconfig is that of the user "admin".
func (c *Cluster) Kubeconfig() string { return c.File("kubeconfig") }

// OperatorKubeconfig is that of a second admin, "operator", so that Tenure can be told from people.
func (c *Cluster) OperatorKubeconfig() string { return c.File("operator.kubeconfig") }

// Config connects as the admin, with no rate limit.
func (c *Cluster) Config() (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig())
	if err == nil {
		config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	}
	return config, err
}

// Kubectl runs the embedded kubectl as the admin and returns all that it printed.
func (c *Cluster) Kubectl(ctx context.Context, input string, args ...string) (string, error) {
	return c.run(ctx, input, Binary("tenure-sandbox"), append([]string{"kubectl", "--cache-dir", c.File("kubectl-cache")}, args...))
}

// Tenure runs a tenure command as the admin and returns all that it printed.
func (c *Cluster) Tenure(ctx context.Context, args ...string) (string, error) {
	return c.run(ctx, "", Binary("tenure"), args)
}

func (c *Cluster) run(ctx context.Context, input, program string, args []string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var output bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &output, &output
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig(), "KUBERC=off")
	err := cmd.Run()
	text := strings.TrimSpace(output.String())
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		err = fmt.Errorf("%w: %s", err, text)
	}
	return text, err
}

// StartTenure runs the controller and returns once it reconciles.
func StartTenure(ctx context.Context, kubeconfig string, flags ...string) (*Process, error) {
	return Start(ctx, "Tenure is running", Binary("tenure"), append([]string{"run", "--kubeconfig", kubeconfig}, flags...)...)
}
