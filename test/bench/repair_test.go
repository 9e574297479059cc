package bench

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func percentile99(samples []float64) float64 {
	return slices.Sorted(slices.Values(samples))[(len(samples)-1)*99/100]
}

// awaitPayload returns when a ConfigMap exists with some fill other than that of an edit, or with the given one.
func (r *rig) awaitPayload(namespace, name, fill string) {
	r.must(wait.PollUntilContextTimeout(r.Context(), 5*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		object, err := r.client.Resource(configMaps).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, client.IgnoreNotFound(err)
		}
		payload, _, _ := unstructured.NestedString(object.Object, "data", "payload")
		return payload != "edited" && strings.HasPrefix(payload, fill), nil
	}))
}

// timeRepair runs from the server's reply to an admin's deletion or edit until the copy is back.
func (r *rig) timeRepair(namespace, name string, deletes bool) float64 {
	objects := r.client.Resource(configMaps).Namespace(namespace)
	if deletes {
		r.must(objects.Delete(r.Context(), name, metav1.DeleteOptions{}))
	} else {
		_, err := objects.Patch(r.Context(), name, types.MergePatchType, []byte(`{"data": {"payload": "edited"}}`), metav1.PatchOptions{})
		r.must(err)
	}
	return r.seconds(func() error { r.awaitPayload(namespace, name, ""); return nil })
}

// BenchmarkRepair deletes and edits 300 of 5,000 copies each, one at a time. It also times writes to an
// unmanaged ConfigMap there, in turn with the same writes on a server that has no Tenure.
func BenchmarkRepair(b *testing.B) {
	const samples, writes = 300, 1000
	r, plain := startRig(b, "hub", fanOutNamespaces), startRig(b, "plain", fanOutNamespaces)
	r.startTenure()
	r.timePlacing("a")
	var deleted, edited, with, without []float64
	for i := range samples {
		deleted, edited = append(deleted, r.timeRepair(namespace(i), "copy-0", true)), append(edited, r.timeRepair(namespace(i), "copy-1", false))
	}
	b.ReportMetric(1000*percentile99(deleted), "deleted-p99-ms")
	b.ReportMetric(1000*percentile99(edited), "edited-p99-ms")
	for i := range writes {
		object := configMap("own-", 0, fill(i%2))
		with = append(with, r.seconds(func() error { return r.apply(configMaps, namespace(0), object) }))
		without = append(without, r.seconds(func() error { return plain.apply(configMaps, namespace(0), object) }))
	}
	b.ReportMetric(median(with)/median(without), "others-writes-x-plain")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkRepairBesideAWebhookThatHangs times repairs while 200 objects of another owner wait for a webhook.
func BenchmarkRepairBesideAWebhookThatHangs(b *testing.B) {
	const samples = 50
	r := startRig(b, "hub", 2)
	r.startTenure()
	r.must(r.apply(placements, "", smallPlacement("small", namespace(0), samples)))
	r.must(r.awaitAllReady(placements, 1))
	// The kernel accepts its connections, and nothing reads them.
	silent, err := (&net.ListenConfig{}).Listen(b.Context(), "tcp", "127.0.0.1:0")
	r.must(err)
	defer silent.Close()
	r.must(r.apply(admission.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"), "", r.parse(`{
  apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: silent}, webhooks: [{
    name: silent.example.com, clientConfig: {url: "https://%s"}, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 30,
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: ["*"]}]}]}`, silent.Addr(), namespace(1))))
	time.Sleep(time.Second)
	r.must(r.apply(placements, "", smallPlacement("stuck", namespace(1), 200)))
	var repairs []float64
	for i := range samples {
		repairs = append(repairs, r.timeRepair(namespace(0), fmt.Sprint("small-", i), true))
		time.Sleep(250 * time.Millisecond)
	}
	if _, err := r.client.Resource(configMaps).Namespace(namespace(1)).Get(b.Context(), "stuck-0", metav1.GetOptions{}); err == nil {
		b.Fatal("the webhook held nothing up")
	}
	b.ReportMetric(1000*slices.Max(repairs), "repair-max-ms")
	b.ReportMetric(0, "ns/op")
}
