package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/model/marks"
)

var (
	soakRounds = flag.Int("soak.rounds", 9, "rounds of TestRandomFaults")
	soakSeed   = flag.Uint64("soak.seed", 1, "seed of TestRandomFaults")
)

// TestRandomFaults makes random edits during random faults, and checks three clusters against a model after each round.
// The seed fixes the choices; how they interleave with the controller's work still varies.
func TestRandomFaults(t *testing.T) {
	hub := private(t, "--no-controllers")
	s := &soak{
		scene: hub, random: mathrand.New(mathrand.NewPCG(*soakSeed, 0)), at: map[string]*scene{"hub": hub},
		model: model{groups: map[spot]string{}, owners: map[string]modelOwner{}, sources: map[string]string{}, unowned: map[spot]string{}},
	}
	f := &faults{soak: s, proxies: map[string]*proxy{"hub": s.startProxy()}}
	f.startTenure()
	defer func() {
		if err := stopCleanly(f.tenure); err != nil || s.Failed() {
			s.Error(err, f.tenure.Output())
		}
	}()
	var intruders []func() int
	for _, name := range soakClusters {
		if name != "hub" {
			s.at[name] = s.on(startCluster(t, name, "--no-controllers"))
			f.proxies[name] = s.at[name].startProxy()
			s.enlist(name, s.read(f.proxies[name].kubeconfig))
		}
		s.at[name].kubectl("", "create clusterrole editor --verb * --resource configmaps,secrets")
		s.at[name].kubectl("", "create clusterrolebinding editor --clusterrole editor --user tenant")
		intruders = append(intruders, s.at[name].intrude())
	}
	s.prepareKinds()
	for i := range soakPlacements {
		s.setSource(fmt.Sprint("p", i))
	}
	for _, slot := range slices.Sorted(maps.Keys(s.soakKinds())) {
		s.editNamespace()
		s.editSlot(slot)
	}
	s.check(func() {})
	var deck []fault
	for round := 0; round < *soakRounds && !s.Failed(); round++ {
		if len(deck) == 0 {
			deck = f.deck(round == 0)
		}
		start := time.Now()
		s.Logf("seed %d, round %d: %s", *soakSeed, round+1, deck[0].name)
		f.restored = false
		if s.rollBack(); s.random.IntN(2) == 0 {
			s.editOneOf(func() { s.editSlot("returning") })
		}
		deck[0].cause()
		deck = deck[1:]
		s.check(f.clearOrphans)
		s.Logf("%d objects, %s", len(s.steady), time.Since(start).Round(time.Millisecond))
	}
	for _, slot := range append(slices.Sorted(maps.Keys(s.owners)), "tenant") {
		s.deleteSlot(slot)
	}
	clear(s.steady)
	s.check(func() {})
	for i, refusals := range intruders {
		if refused := refusals(); refused == 0 {
			s.Error("the tenant never met the guard on", soakClusters[i])
		} else {
			s.Logf("on %s, the guard refused the tenant %d times", soakClusters[i], refused)
		}
	}
}

// intrude has a tenant try to edit and delete each placed object as soon as it can see it. The result stops it.
func (s *scene) intrude() (refusals func() int) {
	ctx, stop := context.WithCancel(s.Context())
	tenant, refused := s.as("tenant"), 0
	var running sync.WaitGroup
	running.Go(func() {
		tried := map[types.UID]time.Time{}
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			for _, kind := range []string{"ConfigMap", "Secret"} {
				list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind + "List"}}
				_ = tenant.client.List(ctx, list, client.HasLabels{marks.OwnerLabel}) // The server may be away.
				for _, object := range list.Items {
					if time.Since(tried[object.UID]) < 5*time.Second {
						continue
					}
					tried[object.UID] = time.Now()
					// An object that has been released since the list is anyone's.
					asListed := client.Preconditions{UID: &object.UID, ResourceVersion: &object.ResourceVersion}
					edit := client.RawPatch(types.MergePatchType,
						fmt.Appendf(nil, `{"metadata": {"uid": %q, "resourceVersion": %q}, "data": {"k": "dGVuYW50"}}`, object.UID, object.ResourceVersion))
					if tenant.client.Patch(ctx, object.DeepCopy(), edit, client.DryRunAll) == nil {
						s.Errorf("the tenant could edit %s %s/%s", kind, object.Namespace, object.Name)
					}
					if err := tenant.client.Delete(ctx, &object, client.DryRunAll, asListed); err == nil {
						s.Errorf("the tenant could delete %s %s/%s", kind, object.Namespace, object.Name)
					} else if strings.Contains(err.Error(), "managed by") {
						refused++
					}
				}
			}
		}, 300*time.Millisecond)
	})
	s.Cleanup(running.Wait)
	return func() int {
		stop()
		running.Wait()
		return refused
	}
}
