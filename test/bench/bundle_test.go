package bench

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenure/tenure/bundle"
	"github.com/tenure/tenure/test/harness"
)

// BenchmarkBundle imports Calico's CRDs and policies with the binary, and counts what a second Ensure of them writes.
func BenchmarkBundle(b *testing.B) {
	dir := filepath.Join(os.Getenv("TENURE_REAL_INPUTS"), "calico")
	if dir == "calico" {
		b.Skip("TENURE_REAL_INPUTS is not set")
	}
	r := startRig(b, "hub", 0, "--audit")
	b.ReportMetric(r.seconds(func() error {
		_, err := r.Tenure(b.Context(), "bundle", "import", "--name", "calico", "--component", "crds="+dir+"/crds",
			"--component", "admission="+dir+"/admission")
		return err
	}), "import-s")
	config, err := r.Config()
	r.must(err)
	ensure := func() error {
		result, err := bundle.Ensure(b.Context(), config, os.DirFS(dir), bundle.Options{Name: "calico"})
		if result.Degraded() {
			return errors.New(result.Condition().Message)
		}
		return err
	}
	b.ReportMetric(r.seconds(ensure), "first-ensure-s")
	writes := r.counting(harness.Request.Writes)
	b.ReportMetric(r.seconds(ensure), "second-ensure-s")
	b.ReportMetric(writes(), "second-ensure-writes")
	b.ReportMetric(0, "ns/op")
}
