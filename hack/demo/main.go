// Command demo starts a sandbox and Tenure. "demo demo" then shows what Tenure does and checks each
// outcome; "demo up" leaves them running. Run it from the repository's root, through make.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/test/harness"
)

func main() {
	if len(os.Args) != 2 || os.Args[1] != "demo" && os.Args[1] != "up" {
		fmt.Fprintln(os.Stderr, "usage: demo demo|up")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go stopWithParent(stop)
	if err := run(ctx, os.Args[1] == "up"); err != nil {
		fmt.Fprintln(os.Stderr, "\nFAILED:", err)
		os.Exit(1)
	}
}

func stopWithParent(stop func()) {
	for parent := os.Getppid(); os.Getppid() == parent; {
		time.Sleep(200 * time.Millisecond)
	}
	stop()
}

func run(ctx context.Context, stayUp bool) error {
	dir, err := os.MkdirTemp("", "tenure-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Println("Starting three control planes on loopback: hub, eu-1 and us-1...")
	clusters := []*harness.Cluster{{Name: "hub", Dir: dir}, {Name: "eu-1", Dir: dir}, {Name: "us-1", Dir: dir}}
	for _, cluster := range clusters {
		if err := cluster.Start(ctx); err != nil {
			return err
		}
		defer cluster.Stop()
	}
	hub := clusters[0]
	if err := addContexts(hub, clusters[1:]); err != nil {
		return err
	}
	fmt.Println("Starting Tenure...")
	// The sandbox runs a virtual cluster's commands whatever the image.
	tenure, err := harness.StartTenure(ctx, hub.OperatorKubeconfig(), "--image=unused")
	if err != nil {
		return err
	}
	defer tenure.Stop()
	if stayUp {
		return serve(ctx, hub, tenure)
	}
	if err := play(ctx, hub, slices.Concat(placementStory, commandStory, fleetStory, chartStory, tenantStory, fieldStory, bundleStory,
		virtualStory)); err != nil {
		return fmt.Errorf("%w\nTenure's log:\n%s", err, tenure.Output())
	}
	fmt.Println("\nEvery step happened as described. Run \"make up\" to try it yourself.")
	return nil
}

// addContexts lets the hub's kubeconfig reach the members by --context.
func addContexts(hub *harness.Cluster, members []*harness.Cluster) error {
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: []string{hub.Kubeconfig()}}
	for _, member := range members {
		rules.Precedence = append(rules.Precedence, member.Kubeconfig())
	}
	merged, err := rules.Load()
	if err != nil {
		return err
	}
	return clientcmd.WriteToFile(*merged, hub.Kubeconfig())
}

func serve(ctx context.Context, hub *harness.Cluster, tenure *harness.Process) error {
	tools := filepath.Join(hub.Dir, "bin")
	if err := errors.Join(os.Mkdir(tools, 0o700), link(tools, "kubectl", "tenure-sandbox"), link(tools, "tenure", "tenure")); err != nil {
		return err
	}
	for _, join := range joins {
		if _, err := join.await(ctx, hub); err != nil {
			return fmt.Errorf("%s: %w", join.line, err)
		}
	}
	fmt.Printf(`
Tenure is running on the hub, with the members eu-1 and us-1. In another terminal, from this folder:

  export KUBECONFIG=%q PATH=%q:"$PATH"
  kubectl apply -f examples/
  tenure status
  kubectl --as alice -n shop delete configmap settings

  kubectl get memberclusters --show-labels
  kubectl --context eu-1 apply -f examples/fleet/existing.yaml
  kubectl apply -f examples/fleet/placement.yaml

Ctrl-C stops everything and deletes the sandbox's data. Tenure's log follows.
`, hub.Kubeconfig(), tools)
	tenure.Echo(os.Stdout)
	select {
	case <-ctx.Done():
		return nil
	case <-hub.Exited():
		return fmt.Errorf("the sandbox stopped:\n%s", hub.Output())
	case <-tenure.Exited():
		return fmt.Errorf("the controller stopped:\n%s", tenure.Output())
	}
}

func link(dir, name, binary string) error {
	target, err := filepath.Abs(harness.Binary(binary))
	if err != nil {
		return err
	}
	return os.Symlink(target, filepath.Join(dir, name))
}
