package bench

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/fieldpath"
)

const tenantCount, tenantNamespaces = 300, 1000

var (
	tenants      = v1alpha1.GroupVersion.WithResource("tenants")
	roles        = schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "clusterroles"}
	roleBindings = schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "rolebindings"}
	policies     = schema.GroupVersionResource{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingadmissionpolicies"}
)

func (r *rig) parse(text string, args ...any) (object map[string]any) {
	r.must(yaml.Unmarshal(fmt.Appendf(nil, text, args...), &object))
	return object
}

func (r *rig) as(user string) *rig {
	config, err := r.Config()
	r.must(err)
	config.Impersonate.UserName = user
	other := *r
	other.client = dynamic.NewForConfigOrDie(config)
	return &other
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// BenchmarkTenants has 300 tenants with 1,000 namespaces, each with a quota, a limit range and a network policy.
// It times an owner's new namespaces, and an owner's writes beside the same on a server that has no Tenure.
func BenchmarkTenants(b *testing.B) {
	const newNamespaces, writes = 40, 1000
	hub, plain := startRig(b, "hub", 0), startRig(b, "plain", tenantNamespaces)
	// With no controller manager nothing fills the role admin, so the owners have this one.
	const role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: owner}, rules: ` +
		`[{apiGroups: [""], resources: ["configmaps", "resourcequotas"], verbs: ["*"]}]}`
	hub.must(errors.Join(hub.apply(roles, "", hub.parse(role)), plain.apply(roles, "", hub.parse(role)), plain.apply(roleBindings, namespace(0), hub.parse(
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: owner}, roleRef: {kind: ClusterRole, `+
			`name: owner}, subjects: [{kind: User, name: owner0}]}`))))
	tenure := hub.startTenure()
	b.ReportMetric(hub.seconds(hub.addTenants), "set-up-s")
	installed, err := hub.client.Resource(policies).List(b.Context(), metav1.ListOptions{})
	hub.must(err)
	b.ReportMetric(float64(len(installed.Items)), "policies")

	var untilUsable, with, without []float64
	for i := range newNamespaces {
		owner := hub.as(fmt.Sprint("owner", i))
		untilUsable = append(untilUsable, hub.seconds(func() error { return owner.makeNamespace(fmt.Sprint("t", i)) }))
	}
	b.ReportMetric(1000*median(untilUsable), "new-namespace-ms")

	owner, plainOwner := hub.as("owner0"), plain.as("owner0")
	for i := range writes {
		object := configMap("own-", 0, string(rune('a'+i%2)))
		with = append(with, hub.seconds(func() error { return owner.apply(configMaps, namespace(0), object) }))
		without = append(without, hub.seconds(func() error { return plainOwner.apply(configMaps, namespace(0), object) }))
	}
	b.ReportMetric(1000*median(with), "write-ms")
	b.ReportMetric(1000*median(without), "write-plain-ms")
	b.ReportMetric(median(with)/median(without), "write-x-plain")
	b.ReportMetric(hub.memoryMiB(tenure, "VmHWM"), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}

func (r *rig) addTenants() error {
	err := inParallel(tenantCount, func(i int) error {
		var names []string
		for n := i; n < tenantNamespaces; n += tenantCount {
			names = append(names, namespace(n))
		}
		return r.apply(tenants, "", r.parse(`{apiVersion: tenure.dev/v1alpha1, kind: Tenant, metadata: {name: t%[1]d}, spec: {
  owners: [{kind: User, name: owner%[1]d}], ownerRoles: [owner], namespaces: [%s], maxNamespaces: 10,
  namespaceMetadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}, objects: [
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {pods: "10"}}},
    {apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, max: {memory: 1Gi}}]}},
    {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}]}}`, i, strings.Join(names, ", ")))
	})
	if err != nil {
		return err
	}
	return r.awaitAllReady(tenants, tenantCount)
}

func (r *rig) awaitAllReady(owners schema.GroupVersionResource, count int) error {
	return r.awaitReady(owners, metav1.ListOptions{}, count)
}

func (r *rig) awaitReady(owners schema.GroupVersionResource, picked metav1.ListOptions, count int) error {
	ready := fieldpath.MustParse("status.conditions[type=Ready].status")[0]
	done := sets.New[types.UID]()
	// A busy server ends a watch that falls behind.
	return wait.PollUntilContextTimeout(r.Context(), time.Second, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		changes, err := r.client.Resource(owners).Watch(ctx, picked)
		if err != nil {
			return false, err
		}
		defer changes.Stop()
		for change := range changes.ResultChan() {
			if owner, isOwner := change.Object.(*unstructured.Unstructured); isOwner && ready.First(owner.Object) == "True" &&
				done.Insert(owner.GetUID()).Len() == count {
				return true, nil
			}
		}
		return false, nil
	})
}

// makeNamespace returns when the owner can read the baseline's quota; their role comes only after all of the baseline.
func (r *rig) makeNamespace(tenant string) error {
	name := tenant + "-new"
	object := &unstructured.Unstructured{
		Object: r.parse(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {tenure.dev/tenant: %s}}}`, name, tenant),
	}
	if _, err := r.client.Resource(namespaces).Create(r.Context(), object, metav1.CreateOptions{}); err != nil {
		return err
	}
	quotas := r.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "resourcequotas"}).Namespace(name)
	return wait.PollUntilContextTimeout(r.Context(), 5*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := quotas.Get(ctx, "quota", metav1.GetOptions{})
		return err == nil, nil
	})
}

// BenchmarkOneMoreTenant adds a Tenant beside 1,000, and counts what that costs the API server.
func BenchmarkOneMoreTenant(b *testing.B) {
	const existing = 1000
	hub := startRig(b, "hub", 0)
	add := func(i int) error {
		return hub.apply(tenants, "",
			hub.parse(`{apiVersion: tenure.dev/v1alpha1, kind: Tenant, metadata: {name: t%[1]d}, spec: {owners: [{kind: User, name: owner%[1]d}]}}`, i))
	}
	hub.startTenure()
	hub.must(errors.Join(inParallel(existing, add), hub.awaitAllReady(tenants, existing)))
	before := hub.serverSeconds()
	b.ReportMetric(hub.seconds(func() error {
		return errors.Join(add(existing), hub.awaitReady(tenants, metav1.ListOptions{FieldSelector: fmt.Sprint("metadata.name=t", existing)}, 1))
	}), "ready-s")
	b.ReportMetric(hub.serverSeconds()-before, "server-cpu-s")
	b.ReportMetric(0, "ns/op")
}

// serverSeconds is the processor time that the API server has used.
func (r *rig) serverSeconds() float64 {
	page, err := r.Kubectl(r.Context(), "", "get", "--raw", "/metrics")
	r.must(err)
	seconds, err := strconv.ParseFloat(regexp.MustCompile(`\nprocess_cpu_seconds_total (.*)`).FindStringSubmatch(page)[1], 64)
	r.must(err)
	return seconds
}
