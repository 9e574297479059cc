package e2e

import (
	"context"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
)

func sizedPod(namespace, name, cpu string) string {
	return in(namespace, `{apiVersion: v1, kind: Pod, metadata: {name: `+name+`},
  spec: {containers: [{name: c, image: x, resources: {requests: {cpu: `+cpu+`}}}]}}`)
}

// watchShares fails the test if, after any write, a tenant's shares add up to more than its quota. A watch has the writes in their order.
func (s *scene) watchShares(quota corev1.ResourceList) (stop func() (writes int)) {
	changes, err := kubernetes.NewForConfigOrDie(s.config).CoreV1().ResourceQuotas("").Watch(s.Context(), metav1.ListOptions{LabelSelector: v1alpha1.ShareOf})
	s.must(err)
	writes, done := 0, make(chan struct{})
	go func() {
		defer close(done)
		shares := map[string]*corev1.ResourceQuota{}
		for change := range changes.ResultChan() {
			share, isShare := change.Object.(*corev1.ResourceQuota)
			if !isShare {
				return
			}
			if writes, shares[share.Namespace] = writes+1, share; change.Type == watch.Deleted {
				delete(shares, share.Namespace)
			}
			for key, limit := range quota {
				total := int64(0)
				for _, other := range shares {
					if other.Labels[v1alpha1.ShareOf] == share.Labels[v1alpha1.ShareOf] {
						total += max(other.Spec.Hard.Name(key, "").MilliValue(), other.Status.Hard.Name(key, "").MilliValue())
					}
				}
				if total > limit.MilliValue() {
					s.Errorf("after a write in %s, the shares of %s add up to %dm", share.Namespace, key, total)
				}
			}
		}
	}()
	return func() int {
		select {
		case <-done:
			s.Error("the watch ended early")
		default:
		}
		changes.Stop()
		<-done
		return writes
	}
}

func TestQuotaIsNeverOverGranted(t *testing.T) {
	s, random := private(t), mathrand.New(mathrand.NewPCG(*soakSeed, 0))
	tenure, err := launch(t.Context(), s.cluster.OperatorKubeconfig())
	s.must(err)
	defer func() { s.must(stopCleanly(tenure)) }()
	const quota = `quota: {pods: 20, requests.cpu: "10"}`
	stopWatching := s.watchShares(corev1.ResourceList{"pods": resource.MustParse("20"), "requests.cpu": resource.MustParse("10")})
	s.apply(tenant("@-other", quota, `namespaces: ["@-theirs"]`))
	s.declareTenant(quota, `namespaces: ["@-a", "@-b", "@-c"]`)
	places := []string{"a", "b", "c", "theirs", "x0", "x1", "x2"}
	ctx, stop := context.WithCancel(t.Context())
	var users sync.WaitGroup
	var admitted atomic.Int32
	for user := range uint64(4) {
		users.Go(func() {
			random := mathrand.New(mathrand.NewPCG(*soakSeed, 1+user))
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				pod := s.parse(sizedPod(places[random.IntN(len(places))], fmt.Sprint("p", random.IntN(8)), fmt.Sprint(250*(1+random.IntN(3)), "m")))[0]
				if err := s.client.Create(ctx, pod); err == nil {
					admitted.Add(1)
				} else if apierrors.IsAlreadyExists(err) || random.IntN(2) == 0 {
					_ = s.client.Delete(ctx, pod) // There may be none.
				}
			}, 40*time.Millisecond)
		})
	}
	for step := range 4 * *soakRounds {
		isKilled := step%9 == 4
		if isKilled {
			tenure.Kill()
		}
		name, to := "@-"+places[4+random.IntN(3)], []string{"@", "@", "@-other", "nobody"}[random.IntN(4)]
		if random.IntN(8) == 0 {
			s.must(client.IgnoreNotFound(s.tryDelete("namespaces " + name)))
		} else {
			_ = s.tryApply(namespaceIn(to, name, "")) // It may be going.
		}
		time.Sleep(time.Duration(random.IntN(600)) * time.Millisecond) // The next step meets the controller at another point of its work.
		if isKilled {
			tenure, err = launch(t.Context(), s.cluster.OperatorKubeconfig())
			s.must(err)
		}
	}
	stop()
	users.Wait()

	s.kubectl("", "delete pods -A --all")
	one := places[random.IntN(3)]
	for i := range 20 {
		s.eventually(func() error { return s.tryCreate(sizedPod(one, fmt.Sprint("all", i), "500m")) })
	}
	t.Logf("%d pods were admitted, and the shares written %d times", admitted.Load(), stopWatching())
	if admitted.Load() < 20 {
		t.Error("too few pods were admitted to prove anything")
	}

	// Lowering it evicts nothing.
	s.apply(tenant("@", `quota: {pods: 5, requests.cpu: "10"}`, `namespaces: ["@-a", "@-b", "@-c"]`))
	s.awaitMessage(theTenant, "On hub, 20 is used, and the quota is 5")
	if pods := strings.Fields(s.kubectl("", "get pods -o name -n @-"+one)); len(pods) != 20 {
		t.Errorf("%d pods are left", len(pods))
	}
	// With Tenure stopped, a namespace that has no share admits no pod.
	tenure.Kill()
	s.create(namespaceIn("@", "@-late", ""))
	s.awaitRefusal(sizedPod("late", "p", "1m"), "does not have its share of the quota of the tenant @ yet")
	tenure, err = launch(t.Context(), s.cluster.OperatorKubeconfig())
	s.must(err)
	s.awaitRefusal(sizedPod("late", "p", "1m"), "exceeded quota: tenure-share")
}

func TestRoomGoesWhereItIsAskedFor(t *testing.T) {
	s := shared(t)
	// Shares are equal only if every namespace is there when the quota is first split.
	fields := []string{olivia, `namespaces: ["@-a", "@-b", "@-c"]`, "ownerRoles: [cluster-admin]"}
	s.declareTenant(fields...)
	owner := s.declareTenant(append(fields, `quota: {requests.cpu: "12"}`)...)
	const room, share = `status.hard["requests.cpu"]`, "resourcequotas @-b/tenure-share"
	s.expect(share, room, "4")
	s.eventually(func() error {
		if owner.client.DeleteAllOf(t.Context(), &corev1.ResourceQuota{}, client.InNamespace(s.id+"-b"), client.DryRunAll) == nil {
			return errors.New("the owner can delete the share")
		}
		return nil
	})
	s.fails(owner.tryPatchPart(share, "status", "{status: {hard: {requests.cpu: 99}}}"), "tenure namespace reserve")
	s.fails(owner.tryPatch("namespaces @-b", "{metadata: {annotations: {tenure.dev/share-of: null}}}"), "annotation tenure.dev/share-of")

	// A controller's refusal is heard.
	owner.create(in("b", deployment("big", "", "image: x, resources: {requests: {cpu: 9}}")))
	s.await(share, `status.used["requests.cpu"]`, "9")
	s.await(theTenant, "status.usage", `[{"cluster":"hub","used":{"requests.cpu":"9"}}]`)
	_, err := s.tryTenure("namespace reserve @-a requests.cpu=12 --as @-olivia --timeout 1s")
	s.fails(err, "exit status 1", "less than you asked for")
	owner.remove("deployments.apps @-b/big")
	s.contains(s.tenure("namespace reserve @-a requests.cpu=12 --as @-olivia --timeout "+patience.String()), "requests.cpu 0/12")
	s.contains(s.tenure("namespace list --as @-olivia"), "requests.cpu 0/12", "requests.cpu=12")
	s.tenure("namespace reserve @-a requests.cpu=0 --as @-olivia")
	s.until("the others have room again", func() bool { return s.value(share, room) != "0" })
	_, err = s.tryTenure("namespace reserve @-a cpu=1 --as @-olivia")
	s.fails(err, "the tenant's quota has no cpu; it has [requests.cpu]")

	// Tenure's own refusals are heard too.
	s.place(`targets: {namespaces: {names: ["@-c"]}}`, objects(sizedPod("c", "placed", "11")))

	s.declareTenant(olivia, `namespaces: ["@-a", "@-b", "@-c"]`)
	s.awaitGone(share)
	s.expect("namespaces @-b", `metadata.annotations["tenure.dev/share-of"]`, "")
}
