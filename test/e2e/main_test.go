// Package e2e tests the tenure binary against real API servers.
//
// Most tests share one cluster and one controller, and keep apart by name: in every manifest and
// reference, @ stands for a name that is the test's own.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

var (
	sharedCluster *harness.Cluster
	sharedTenure  *harness.Process
)

func TestMain(m *testing.M) {
	// Each test waits for a turn of its own sort instead, so that those that wait for a cluster hold up no others.
	_ = flag.Set("test.parallel", "1000")
	controllerlog.SetLogger(logr.Discard())
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	if os.Getenv("TENURE_BIN") == "" {
		_ = os.Setenv("TENURE_BIN", "../../bin")
	}
	dir, err := os.MkdirTemp("", "tenure-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	sharedCluster = &harness.Cluster{Name: "hub", Dir: dir, Flags: []string{"--audit"}}
	if err := sharedCluster.Start(context.Background()); err != nil {
		return err
	}
	defer sharedCluster.Stop()
	sharedCluster.Echo(os.Stderr) // It says nothing more unless it dies.
	sharedTenure, err = launch(context.Background(), sharedCluster.OperatorKubeconfig(), "--never-exempt", "User:gitops")
	if err != nil {
		return err
	}
	failed := m.Run() != 0
	if err := stopCleanly(sharedTenure); err != nil {
		return err
	}
	if failed {
		return fmt.Errorf("the controller's log:\n%s", sharedTenure.Output())
	}
	return nil
}

var tenureFlags = flag.String("tenure", "", "more flags for each controller, such as --leader-elect --cluster-shards=3")

// launch starts the controller with removals that wait only briefly. A later flag wins.
func launch(ctx context.Context, kubeconfig string, flags ...string) (*harness.Process, error) {
	return harness.StartTenure(ctx, kubeconfig, slices.Concat([]string{"--removal-delay=200ms"}, strings.Fields(*tenureFlags), flags)...)
}

// secretValue is in every Secret that a test makes, so that any leak of it can be noticed.
const secretValue, secretValueEncoded = "hunter2hunter2!", "aHVudGVyMmh1bnRlcjIh"

func leaks(text string) bool {
	return strings.Contains(text, secretValue) || strings.Contains(text, secretValueEncoded)
}

// stopCleanly also fails if the race detector found something: it changes the exit code.
func stopCleanly(tenure *harness.Process) error {
	if code := tenure.Stop(); code != 0 || leaks(tenure.Output()) {
		return fmt.Errorf("the controller exited with %d, or logged a Secret:\n%s", code, tenure.Output())
	}
	return nil
}
