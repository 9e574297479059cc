package bench

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
)

var (
	limitedTenants = flag.Int("tenants", 1000, "the tenants of BenchmarkLimits")
	pods, quotas   = corev1.SchemeGroupVersion.WithResource("pods"), corev1.SchemeGroupVersion.WithResource("resourcequotas")
)

func (r *rig) limitTenant(i int, namespaces, quota, registry string) error {
	return r.apply(tenants, "", r.parse(`{apiVersion: tenure.dev/v1alpha1, kind: Tenant, metadata: {name: t%[1]d}, spec: {
  owners: [{kind: User, name: owner%[1]d}], namespaces: [%s], quota: {%s},
  rules: {registries: [%s/t%[1]d, docker.io/library], hostnames: ["*.t%[1]d.example.com"], storageClasses: [standard], ingressClasses: [public],
    priorityClasses: [], runtimeClasses: [], serviceTypes: [ClusterIP], externalIPs: [], tolerations: [pool]}}}`, i, namespaces, quota, registry))
}

func (r *rig) createPod(namespace, image string, dryRun ...string) error {
	_, err := r.client.Resource(pods).Namespace(namespace).Create(r.Context(), &unstructured.Unstructured{Object: r.parse(`{apiVersion: v1, kind: Pod,
  metadata: {generateName: p-}, spec: {containers: [{name: c, image: %q, resources: {requests: {cpu: 1m}}}]}}`, image)}, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func (r *rig) until(try func() error) error {
	var last error
	if wait.PollUntilContextTimeout(r.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	}) != nil {
		return last
	}
	return nil
}

// addQuota gives a namespace a ResourceQuota of Kubernetes' own, and returns when that is in force.
func (r *rig) addQuota(namespace, hard string) error {
	err := r.apply(quotas, namespace, r.parse(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: plain}, spec: {hard: {%s}}}`, hard))
	return errors.Join(err, r.until(func() error {
		quota, err := r.client.Resource(quotas).Namespace(namespace).Get(r.Context(), "plain", metav1.GetOptions{})
		if err == nil && !strings.Contains(fmt.Sprint(quota.Object["status"]), "used") {
			err = errors.New("its use is not counted")
		}
		return errors.Join(err, r.createPod(namespace, "nginx", metav1.DryRunAll))
	}))
}

func (r *rig) countPolicies() float64 {
	installed, err := r.client.Resource(policies).List(r.Context(), metav1.ListOptions{})
	r.must(err)
	return float64(len(installed.Items))
}

// BenchmarkLimits has 1,000 tenants, each with a namespace, rules and a quota, beside a server that has no Tenure.
func BenchmarkLimits(b *testing.B) {
	const ample = `pods: 5000, requests.cpu: "100"`
	count, hub, plain := *limitedTenants, startRigWith(b, "hub", 0), startRigWith(b, "plain", 4)
	tenure := hub.startTenure()
	add := func(i int) error { return hub.limitTenant(i, namespace(i), ample, "registry.example.com") }
	hub.must(errors.Join(add(0), hub.awaitAllReady(tenants, 1)))
	b.ReportMetric(hub.countPolicies(), "policies-for-one")
	b.ReportMetric(hub.seconds(func() error { return errors.Join(inParallel(count, add), hub.awaitAllReady(tenants, count)) }), "set-up-s")
	b.ReportMetric(hub.countPolicies(), "policies")

	hub.must(errors.Join(plain.addQuota(namespace(1), ample), hub.until(func() error { return hub.createPod(namespace(0), "nginx") })))
	time.Sleep(10 * time.Second) // The first scan for violations ends.
	var times [3][]float64
	for range 300 {
		for i, create := range []func() error{
			func() error { return hub.createPod(namespace(0), "nginx") },
			func() error { return plain.createPod(namespace(0), "nginx") }, func() error { return plain.createPod(namespace(1), "nginx") },
		} {
			times[i] = append(times[i], 1000*hub.seconds(create))
			time.Sleep(10 * time.Millisecond) // What one create sets off must not be timed as part of the next.
		}
	}
	b.ReportMetric(median(times[0]), "pod-ms")
	b.ReportMetric(median(times[0])/median(times[1]), "pod-x-plain")
	b.ReportMetric(median(times[0])/median(times[2]), "pod-x-plain-quota")

	var enforced, cost []float64
	for i := 1; i <= 5; i++ {
		before := hub.serverSeconds()
		enforced = append(enforced, hub.seconds(func() error {
			return errors.Join(hub.limitTenant(i, namespace(i), ample, "other.example.com"), hub.until(func() error {
				time.Sleep(40 * time.Millisecond)
				return hub.createPod(namespace(i), fmt.Sprintf("other.example.com/t%d/x", i), metav1.DryRunAll)
			}))
		}))
		cost = append(cost, hub.serverSeconds()-before)
		time.Sleep(3 * time.Second)
	}
	b.ReportMetric(median(enforced), "rule-change-s")
	b.ReportMetric(median(cost), "rule-change-server-cpu-s")
	hub.timeRoom(count)
	hub.measureOvershoot("share", func(i int) (string, error) {
		name := fmt.Sprint("burst-", i)
		return name + "-a", errors.Join(hub.limitTenant(count+1+i, name+"-a, "+name+"-b", "pods: 50", "a.io"), hub.awaitTenant(count+1+i))
	})
	plain.measureOvershoot("plain", func(i int) (string, error) {
		return namespace(10 + i), errors.Join(plain.addNamespace(10+i), plain.addQuota(namespace(10+i), "pods: 50"))
	})
	b.ReportMetric(hub.memoryMiB(tenure, "VmHWM"), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}

func (r *rig) awaitTenant(i int) error {
	return r.awaitReady(tenants, metav1.ListOptions{FieldSelector: fmt.Sprint("metadata.name=t", i)}, 1)
}

// timeRoom fills a tenant's quota from one of its ten namespaces, and reports how long a pod that was refused had to wait.
func (r *rig) timeRoom(tenant int) {
	names := make([]string, 10)
	for i := range names {
		names[i] = fmt.Sprint("room-", i)
	}
	r.must(errors.Join(r.limitTenant(tenant, strings.Join(names, ", "), "pods: 100", "a.io"), r.awaitTenant(tenant)))
	var waits []float64
	for range 100 {
		waits = append(waits, r.seconds(func() error { return r.until(func() error { return r.createPod(names[0], "nginx") }) }))
	}
	r.ReportMetric(slices.Max(waits), "room-max-s")
}

// measureOvershoot has 32 clients create pods against a limit of 50, five times over. It reports the most that were admitted beyond it.
func (r *rig) measureOvershoot(name string, prepare func(round int) (namespace string, _ error)) {
	worst := int32(0)
	for round := range 5 {
		namespace, err := prepare(round)
		r.must(err)
		var admitted atomic.Int32
		r.must(inParallel(600, func(int) error {
			if r.createPod(namespace, "nginx") == nil {
				admitted.Add(1)
			}
			return nil
		}))
		worst = max(worst, admitted.Load()-50)
	}
	r.ReportMetric(float64(worst), name+"-overshoot-pods")
}
