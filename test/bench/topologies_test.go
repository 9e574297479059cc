package bench

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"

	"github.com/tenure/tenure/api/v1alpha1"
)

// BenchmarkBlueprintEdit changes a Blueprint of 3 ConfigMaps of 1 KiB that 1,000 Topologies use.
// Tenure's time runs from the edit until a watch has seen every object change.
func BenchmarkBlueprintEdit(b *testing.B) {
	const topologies, resources = 1000, 3
	r := startRig(b, "hub", topologies)
	bare := func(fill string) error {
		return inParallel(topologies*resources, func(i int) error {
			return r.apply(configMaps, namespace(i/resources), configMap("bare-", i%resources, fill))
		})
	}
	r.must(bare("a"))
	floor := r.seconds(func() error { return bare("b") })
	r.startTenure()
	edit := func(fill string) error {
		var entries []any
		for i := range resources {
			template := configMap("$[[ topology.name ]]-", i, fill)
			template["metadata"].(map[string]any)["labels"] = map[string]any{"fill": fill}
			entries = append(entries, map[string]any{"id": fmt.Sprint("r", i), "template": template})
		}
		return r.apply(blueprints, "", map[string]any{"apiVersion": v1alpha1.GroupVersion.String(), "kind": "Blueprint",
			"metadata": map[string]any{"name": "bench"}, "spec": map[string]any{"namespaceSelector": map[string]any{}, "resources": entries}})
	}
	r.must(edit("a"))
	r.must(inParallel(topologies, func(i int) error { return r.addTopology(i, "bench") }))
	r.must(r.awaitAllReady(topologyResource, topologies))

	config, err := r.Config()
	r.must(err)
	changes, err := metadata.NewForConfigOrDie(config).Resource(configMaps).Watch(b.Context(),
		metav1.ListOptions{LabelSelector: "fill=b", TimeoutSeconds: new(readyTimeout)})
	r.must(err)
	defer changes.Stop()
	r.compare("edit", floor, r.seconds(func() error {
		r.must(edit("b"))
		changed := sets.New[types.UID]()
		for change := range changes.ResultChan() {
			if object, isObject := change.Object.(metav1.Object); isObject && changed.Insert(object.GetUID()).Len() == topologies*resources {
				return nil
			}
		}
		return fmt.Errorf("only %d objects changed", changed.Len())
	}))
	installed, err := r.client.Resource(policies).List(b.Context(), metav1.ListOptions{})
	r.must(err)
	b.ReportMetric(float64(len(installed.Items)), "policies")
	b.ReportMetric(0, "ns/op")
}
