package bench

import (
	"errors"
	"os"
	"testing"

	"github.com/tenure/tenure/test/harness"
)

// BenchmarkVirtualCluster times the first one in a sandbox, from its creation until it answers kubectl.
func BenchmarkVirtualCluster(b *testing.B) {
	r := &rig{B: b, Cluster: &harness.Cluster{Name: "hub", Dir: b.TempDir()}}
	r.must(r.Start(b.Context()))
	b.Cleanup(func() { r.Stop() })
	r.startTenure()
	kubectl := func(args ...string) {
		_, err := r.Kubectl(b.Context(), "", args...)
		r.must(err)
	}
	kubectl("create", "namespace", "shop")
	kubectl("apply", "-f", "../../examples/virtual/version.yaml")
	b.ReportMetric(r.seconds(func() error {
		kubectl("apply", "-f", "../../examples/virtual/cluster.yaml")
		r.timeCommand("Ready", "status", "virtualcluster/dev", "-n", "shop", "--wait")
		config, err := r.Tenure(b.Context(), "kubeconfig", "dev", "-n", "shop")
		r.must(errors.Join(err, os.WriteFile(r.File("dev.yaml"), []byte(config), 0o600)))
		kubectl("--kubeconfig", r.File("dev.yaml"), "get", "namespaces")
		return nil
	}), "answers-s")
	b.ReportMetric(0, "ns/op")
}
