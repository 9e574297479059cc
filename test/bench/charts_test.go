package bench

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/tenure/tenure/test/harness"
)

// BenchmarkCharts places cert-manager on three members, beside helm install on three others in turn. Then it adds
// metrics-server and Kueue. No pod runs here, so cert-manager's start-up check is off for both.
func BenchmarkCharts(b *testing.B) {
	// Helm guards nothing, so None shows what the guard costs.
	for _, protect := range []string{"Object", "None"} {
		b.Run("protect"+protect, func(b *testing.B) { benchmarkCharts(b, protect) })
	}
}

func benchmarkCharts(b *testing.B, protect string) {
	hub, repository, versions := startRig(b, "hub", 0), harness.NewRepository(), map[string]string{}
	repository.Start()
	defer repository.Close()
	for _, name := range []string{"cert-manager", "metrics-server", "kueue"} {
		chart, err := harness.RealChart(b.Context(), name)
		hub.must(err)
		hub.must(repository.Add(b.Context(), chart))
		versions[name] = chart.Identity().Version
	}
	var floor float64
	for i := range 3 {
		member := startRig(b, fmt.Sprint("helm-", i), 0)
		floor += hub.seconds(func() error {
			helm := exec.CommandContext(b.Context(), harness.Binary("helm/bin/helm"), "install", "cert-manager", "cert-manager", "--repo", repository.URL,
				"-n", "cert-manager", "--create-namespace", "--set", "crds.enabled=true,startupapicheck.enabled=false")
			helm.Env = []string{"HOME=" + member.Dir, "KUBECONFIG=" + member.Kubeconfig()}
			if output, err := helm.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		})
		member.Stop()
	}
	tenure := hub.startTenure()
	for i := range 3 {
		hub.register(startRig(b, fmt.Sprint("member-", i), 0))
	}
	repository.Downloads.Store(0)
	place := func(name string, values map[string]any) error {
		chart := map[string]any{"name": name, "namespace": name, "chart": name, "repository": repository.URL, "version": versions[name], "values": values}
		return hub.placeReady(map[string]any{"apiVersion": "tenure.dev/v1alpha1", "kind": "Placement", "metadata": map[string]any{"name": name},
			"spec": map[string]any{"targets": map[string]any{"clusters": map[string]any{"selector": map[string]any{}}}, "charts": []any{chart},
				"policy": map[string]any{"protect": protect}},
		}, func(synced int) bool { return synced > 0 })
	}
	hub.compare("cert-manager", floor, hub.seconds(func() error {
		return place("cert-manager", map[string]any{"crds": map[string]any{"enabled": true}, "startupapicheck": map[string]any{"enabled": false}})
	}))
	hub.must(place("metrics-server", map[string]any{"tls": map[string]any{"type": "helm"}, "apiService": map[string]any{"insecureSkipTLSVerify": false}}))
	hub.must(place("kueue", map[string]any{}))
	b.ReportMetric(hub.memoryMiB(tenure, "VmHWM"), "peak-MiB")
	b.ReportMetric(float64(repository.Downloads.Load())/3, "downloads/chart")
	b.ReportMetric(0, "ns/op")
}
