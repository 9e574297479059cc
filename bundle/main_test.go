package bundle_test

import (
	"cmp"
	"context"
	"log"
	"os"
	"testing"

	"github.com/tenure/tenure/test/harness"
)

// kubeconfig is that of a sandbox, so that the example runs against a real server.
var kubeconfig string

func TestMain(m *testing.M) {
	_ = os.Setenv("TENURE_BIN", cmp.Or(os.Getenv("TENURE_BIN"), "../bin"))
	dir, err := os.MkdirTemp("", "tenure-bundle-")
	if err != nil {
		log.Fatal(err)
	}
	cluster := &harness.Cluster{Name: "example", Dir: dir, Flags: []string{"--no-controllers"}}
	if err := cluster.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	defer cluster.Stop()
	kubeconfig = cluster.Kubeconfig()
	m.Run()
}
