package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

var blueprints, topologyResource = v1alpha1.GroupVersion.WithResource("blueprints"), v1alpha1.GroupVersion.WithResource("topologies")

func (r *rig) addBlueprint(name, fields string) error {
	return r.apply(blueprints, "", r.parse(`{apiVersion: tenure.dev/v1alpha1, kind: Blueprint, metadata: {name: %s}, spec: {namespaceSelector: {}, %s}}`,
		name, fields))
}

func (r *rig) addTopology(i int, blueprint string) error {
	return r.apply(topologyResource, namespace(i), r.parse(`{apiVersion: tenure.dev/v1alpha1, kind: Topology, metadata: {name: t}, spec: {blueprint: %s}}`,
		blueprint))
}

func (r *rig) setKey(i int, name, value string) error {
	_, err := r.client.Resource(configMaps).Namespace(namespace(i)).Patch(r.Context(), name, types.MergePatchType,
		fmt.Appendf(nil, `{"data": {"token": %q}}`, value), metav1.PatchOptions{})
	return err
}

// awaitOutput returns once a Topology is Ready with the output token.
func (r *rig) awaitOutput(i int, want string) error {
	changes, err := r.client.Resource(topologyResource).Namespace(namespace(i)).Watch(r.Context(), metav1.ListOptions{TimeoutSeconds: new(readyTimeout)})
	if err != nil {
		return err
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if object, isObject := change.Object.(*unstructured.Unstructured); isObject {
			if have, _, _ := unstructured.NestedString(object.Object, "status", "outputs", "token"); have == want {
				return nil
			}
		}
	}
	return fmt.Errorf("the output never became %q", want)
}

// BenchmarkLiveValues has 200 Topologies, each a chain of ten ConfigMaps that copy a value from the one before.
// The first becomes ready when the benchmark gives it the value. The time runs from then until the output has it.
func BenchmarkLiveValues(b *testing.B) {
	const count, links, tries = 200, 10, 10
	r := startRig(b, "hub", count)
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	r.must(errors.Join(err, listener.Close()))
	tenure, err := harness.StartTenure(b.Context(), r.OperatorKubeconfig(), "--metrics-bind-address", listener.Addr().String())
	r.must(err)
	defer tenure.Stop()
	chain := []string{`{id: c0, readyWhen: "$[[ has(self.data.token) ]]", template: {apiVersion: v1, kind: ConfigMap, metadata: {name: c0}, data: {k: v}}}`}
	for i := 1; i < links; i++ {
		chain = append(chain, fmt.Sprintf(`{id: c%d, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: c%[1]d},
  data: {token: "$[[ live.c%d.data.token ]]"}}}`, i, i-1))
	}
	r.must(r.addBlueprint("chain", fmt.Sprintf(`outputs: {token: "$[[ live.c%d.data.token ]]"}, resources: [%s]`, links-1, strings.Join(chain, ", "))))
	r.must(inParallel(count, func(i int) error { return r.addTopology(i, "chain") }))
	r.must(inParallel(count-tries, func(i int) error { return r.until(func() error { return r.setKey(tries+i, "c0", "a") }) }))
	r.must(inParallel(count-tries, func(i int) error { return r.awaitOutput(tries+i, "a") }))
	slowest := 0.0
	for i := range tries {
		r.settledRenders(listener.Addr().String())
		slowest = max(slowest, r.seconds(func() error { return errors.Join(r.setKey(i, "c0", "a"), r.awaitOutput(i, "a")) }))
	}
	b.ReportMetric(slowest, "chain-slowest-s")

	before := r.settledRenders(listener.Addr().String())
	r.must(errors.Join(r.setKey(0, "c0", "b"), r.awaitOutput(0, "b")))
	b.ReportMetric(r.settledRenders(listener.Addr().String())-before, "renders-for-one-change")
	b.ReportMetric(0, "ns/op")
}

var renderCount = regexp.MustCompile(`(?m)^tenure_renders_total\{kind="Topology"\} (\S+)`)

// settledRenders waits until the count has stopped rising.
func (r *rig) settledRenders(address string) (count float64) {
	r.must(wait.PollUntilContextTimeout(r.Context(), 300*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil) // The address is sound.
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return false, err
		}
		defer reply.Body.Close()
		page, err := io.ReadAll(reply.Body)
		if err != nil {
			return false, err
		}
		before := count
		count, err = strconv.ParseFloat(string(renderCount.FindSubmatch(page)[1]), 64)
		return count == before, err
	}))
	return count
}

// BenchmarkOwnKinds measures the memory that 50 Blueprints add, each with a kind of its own and one object of it.
func BenchmarkOwnKinds(b *testing.B) {
	const kinds = 50
	r := startRig(b, "hub", 1)
	tenure := r.startTenure()
	const rest = `variables: {type: object, properties: {size: {type: integer, default: 1}}}, outputs: {token: "$[[ live.c.data.size ]]"},
  resources: [{id: c, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "$[[ topology.name ]]"}, data: {size: "$[[ string(vars.size) ]]"}}}]`
	r.must(errors.Join(r.addBlueprint("plain", rest), r.addTopology(0, "plain"), r.awaitOutput(0, "1")))
	before := r.memoryMiB(tenure, "VmRSS")
	for i := range kinds {
		r.must(r.addBlueprint(fmt.Sprint("own-", i), fmt.Sprintf("api: {group: bench.example.com, kind: Kind%d, plural: kinds%[1]d}, %s", i, rest)))
	}
	r.must(r.awaitAllReady(blueprints, kinds+1))
	for i := range kinds {
		resource := schema.GroupVersionResource{Group: "bench.example.com", Version: "v1alpha1", Resource: fmt.Sprint("kinds", i)}
		r.must(r.apply(resource, namespace(0), r.parse(`{apiVersion: bench.example.com/v1alpha1, kind: Kind%d, metadata: {name: one-%[1]d}}`, i)))
		r.must(r.awaitAllReady(resource, 1))
	}
	b.ReportMetric(r.memoryMiB(tenure, "VmRSS")-before, "added-MiB")
	b.ReportMetric(0, "ns/op")
}
