package e2e

import (
	"fmt"
	"io"
	"maps"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/orphans"
	"github.com/tenure/tenure/test/harness"
)

// faults each surround or interrupt some edits, and end with everything working again.
type faults struct {
	*soak
	proxies map[string]*proxy
	// restored means that this round has restored the hub.
	restored bool
	tenure   *harness.Process
}

func (f *faults) startTenure(flags ...string) {
	var err error
	f.tenure, err = launch(f.Context(), f.proxies["hub"].kubeconfig, flags...)
	f.must(err)
}

// edits pauses for random moments, so that faults meet the controller at different points of its work.
func (f *faults) edits() {
	for range 2 + f.random.IntN(4) {
		f.edit()
		time.Sleep(time.Duration(f.random.IntN(80)) * time.Millisecond)
	}
}

func (f *faults) kill() {
	f.edits()
	if f.tenure.Kill(); leaks(f.tenure.Output()) {
		f.Errorf("the controller logged a Secret:\n%s", f.tenure.Output())
	}
	f.heal()
	f.edits()
	f.startTenure()
	f.edits()
}

func (f *faults) killAmidBadReplies() {
	f.spoilReplies()
	f.kill()
}

func (f *faults) badReplies() {
	f.spoilReplies()
	f.edits()
	f.edits()
	f.heal()
}

func (f *faults) spoilReplies() {
	var mu sync.Mutex
	dice := mathrand.New(mathrand.NewPCG(f.random.Uint64(), 0))
	p := f.pickProxy()
	p.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		roll := dice.IntN(8)
		mu.Unlock()
		switch {
		case roll == 0:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case roll == 1:
			w.WriteHeader(http.StatusInternalServerError)
		case roll < 4 && r.Method != http.MethodGet:
			// The server carries it out, and its reply is lost.
			p.forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		return roll < 2
	}))
}

// dropWatches keeps them from resuming until history is compacted, and then says that it is gone.
func (f *faults) dropWatches() {
	isWatch := func(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }
	p := f.pickProxy()
	p.answer(isWatch, withStatus([]int{http.StatusGone, http.StatusServiceUnavailable}[f.random.IntN(2)]))
	f.edits()
	p.server.CloseClientConnections()
	f.edits()
	f.compact()
	f.heal()
}

func (f *faults) compact() {
	var ports struct {
		Etcd int `json:"etcd"`
	}
	f.must(json.Unmarshal(f.read(f.cluster.File("ports.json")), &ports))
	etcd, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		CAFile: f.cluster.File("etcd-ca.crt"), CertFile: f.cluster.File("etcd.crt"), KeyFile: f.cluster.File("etcd.key"),
	}})
	f.must(err)
	f.editSource()
	var newest corev1.SecretList
	f.must(f.client.List(f.Context(), &newest, client.InNamespace("default")))
	request, err := http.NewRequestWithContext(f.Context(), http.MethodPost, fmt.Sprintf("https://127.0.0.1:%d/v3/kv/compaction", ports.Etcd),
		strings.NewReader(`{"physical": true, "revision": "`+newest.ResourceVersion+`"}`))
	f.must(err)
	reply, err := etcd.Do(request)
	f.must(err)
	defer reply.Body.Close()
	if text, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK {
		f.Fatalf("compacting: %s", text)
	}
}

func (f *faults) restartServer() {
	f.edits()
	f.cluster.Stop()
	f.must(f.cluster.Start(f.Context()))
	f.edits()
}

type fault struct {
	name  string
	cause func()
	// weight is how often it comes up in a deck. The slow ones are rarer.
	weight int
}

// deck returns the faults in a random order. The first has each once, so that a short run meets them all.
func (f *faults) deck(first bool) (deck []fault) {
	for _, next := range []fault{
		{"SIGKILL", f.kill, 6}, {"bad replies", f.badReplies, 8}, {"compaction and dropped watches", f.dropWatches, 5},
		{"SIGKILL amid bad replies", f.killAmidBadReplies, 3},
		{"a member is away", f.loseMember, 3}, {"a removal over the limit", f.removeTooMany, 2},
		{"API server restart", f.restartServer, 1}, {"a frozen leader", f.freezeLeader, 1}, {"a restored etcd", f.restoreHub, 1},
	} {
		if first {
			next.weight = 1
		}
		deck = append(deck, slices.Repeat([]fault{next}, next.weight)...)
	}
	f.random.Shuffle(len(deck), reflect.Swapper(deck))
	return deck
}

// pickProxy picks the hub's half of the time.
func (f *faults) pickProxy() *proxy {
	return f.proxies[soakClusters[max(0, f.random.IntN(len(soakClusters)+1)-1)]]
}

func (f *faults) heal() {
	for _, p := range f.proxies {
		p.heal()
	}
}

func (f *faults) loseMember() {
	name := f.pick("m", len(soakClusters)-1)
	f.proxies[name].answer(func(*http.Request) bool { return true }, withStatus(http.StatusBadGateway))
	f.edits()
	f.await(memberResource+name, readyReason, "Unreachable")
	f.edits()
	f.heal()
}

// removeTooMany deletes an owner that has a limit, and that a new controller has only seen broken.
func (f *faults) removeTooMany() {
	slots := slices.DeleteFunc(slices.Sorted(maps.Keys(f.owners)), func(slot string) bool { return !f.owners[slot].limited || len(f.wantedBy(slot)) < 2 })
	if len(slots) == 0 {
		f.editSlot("topology")
		f.forgetUnwanted()
		return
	}
	slot := slots[f.random.IntN(len(slots))]
	owner, wanted, held := f.owners[slot], f.wantedBy(slot), maps.Clone(f.steady)
	maps.DeleteFunc(held, func(at spot, _ types.UID) bool { return wanted[at] == nil })
	f.tenure.Kill()
	f.breakSlot(slot)
	f.deleteSlot(slot)
	f.forgetUnwanted()
	f.startTenure()
	f.awaitStatus(owner.reference(), func(status *v1alpha1.OwnerStatus) bool {
		return slices.ContainsFunc(status.Approvals, func(approval v1alpha1.Approval) bool { return approval.Removals > 0 })
	})
	_, uids, err := f.live()
	f.must(err)
	f.expectUIDs(held, uids, "is over maxRemovals")
}

// freezeLeader stops a leader that is about to delete an owner's objects, and has the next one keep them.
func (f *faults) freezeLeader() {
	f.must(stopCleanly(f.tenure))
	f.startTenure("--leader-elect")
	frozen := f.tenure
	defer frozen.Kill()
	own, declared := f.owners["own"]
	if !declared {
		own = f.owners["tenant"]
	}
	var asked atomic.Int32
	for _, name := range tenantClusters {
		f.proxies[name].answer(func(r *http.Request) bool {
			return r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/configmaps/")
		}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3")
			w.WriteHeader(http.StatusTooManyRequests)
			asked.Add(1)
		})
	}
	f.patch(own.reference(), `{spec: {objects: []}}`)
	f.until("it is deleting", func() bool { return asked.Load() > 0 })
	f.signal(frozen, syscall.SIGSTOP)
	f.patch(own.reference(), own.mend)
	f.heal()
	f.edits()
	f.startTenure("--leader-elect")
	f.signal(frozen, syscall.SIGCONT)
	f.awaitExit(frozen)
	f.edits()
	f.must(stopCleanly(f.tenure))
	f.startTenure()
}

// restoreHub edits only what is on the hub, since the members do not go back with it.
func (f *faults) restoreHub() {
	f.check(func() {})
	restore, before, backedUp := f.backUp(), f.clone(), maps.Clone(f.steady)
	placement := func(edit func(string)) func() { return func() { edit(f.pick("p", soakPlacements)) } }
	for range 4 {
		f.editOneOf(placement(f.editSlot), placement(f.editSlot), placement(f.deleteSlot), f.rename, f.editSource, func() { f.editSlot("topology") })
	}
	f.check(func() {})
	restore()
	f.model, f.restored = before, true
	f.forgetUnwanted()
	// The hub has its objects of then again, also those that have been deleted since.
	for at, uid := range backedUp {
		if at.cluster == "hub" {
			f.steady[at] = uid
		}
	}
	f.editOneOf(placement(f.editSlot))
}

// clearOrphans deletes what tenure orphans names. Anything that it misses fails the check.
func (f *faults) clearOrphans() {
	if !f.restored {
		return
	}
	var found orphans.Found
	f.must(json.Unmarshal([]byte(f.scene.tenure("orphans -o json")), &found))
	for _, orphan := range found.Orphans {
		at := spot{orphan.Cluster, strings.ToLower(orphan.Kind) + "s " + orphan.Namespace + "/" + orphan.Name}
		f.Logf("delete the orphan %v of %s", at, orphan.Owner)
		f.must(client.IgnoreNotFound(f.at[at.cluster].tryDelete(at.reference)))
		delete(f.steady, at)
	}
}
