package e2e

import (
	"context"
	"flag"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/sandbox"
)

var (
	soakRounds = flag.Int("soak.rounds", 8, "rounds of TestRandomFaults")
	soakSeed   = flag.Uint64("soak.seed", 1, "seed of TestRandomFaults")
)

// TestRandomFaults makes random edits during random faults, and checks the cluster against a model after each round.
// The seed fixes the choices; how they interleave with the controller's work still varies.
func TestRandomFaults(t *testing.T) {
	s := &soak{
		scene: private(t, "--no-controllers"), random: mathrand.New(mathrand.NewPCG(*soakSeed, 0)),
		model: model{groups: map[string]string{}, owners: map[string]modelOwner{}, sources: map[string]string{}, unowned: map[string]string{}},
	}
	s.kubectl("", "create clusterrole editor --verb * --resource configmaps,secrets")
	s.kubectl("", "create clusterrolebinding editor --clusterrole editor --user tenant")
	f := &faults{soak: s, proxy: s.startProxy()}
	f.startTenure()
	defer func() {
		if err := stopCleanly(f.tenure); err != nil || s.Failed() {
			s.Error(err, f.tenure.Output())
		}
	}()
	for i := range soakOwners {
		s.setSource(fmt.Sprint("p", i))
		s.editNamespace()
		s.editOwner()
	}
	attempts := s.intrude()
	all := []struct {
		name  string
		cause func()
	}{
		{"SIGKILL", f.kill}, {"bad replies", f.badReplies}, {"compaction and dropped watches", f.dropWatches}, {"SIGKILL amid bad replies", f.killAmidBadReplies},
		{"bad replies", f.badReplies}, {"SIGKILL", f.kill}, {"compaction and dropped watches", f.dropWatches}, {"API server restart", f.restartServer},
	}
	for round := 0; round < *soakRounds && !s.Failed(); round++ {
		if round%len(all) == 0 {
			s.random.Shuffle(len(all), reflect.Swapper(all))
		}
		start, fault := time.Now(), all[round%len(all)]
		s.Logf("seed %d, round %d: %s", *soakSeed, round+1, fault.name)
		fault.cause()
		s.check()
		s.Logf("%d objects, %s", len(s.steady), time.Since(start).Round(time.Millisecond))
	}
	for name := range s.owners {
		s.must(s.tryDelete("placements.tenure.dev " + name))
		delete(s.owners, name)
	}
	clear(s.steady)
	s.check()
	if refused := attempts(); refused == 0 {
		s.Error("the tenant never met the guard")
	} else {
		s.Logf("the guard refused the tenant %d times", refused)
	}
}

// intrude has a tenant try to edit and delete each placed object as soon as it can see it. The result stops it.
func (s *soak) intrude() (refusals func() int) {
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
					if time.Since(tried[object.UID]) < time.Second {
						continue
					}
					tried[object.UID] = time.Now()
					edit := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"uid": %q}, "data": {"k": "dGVuYW50"}}`, object.UID))
					if tenant.client.Patch(ctx, object.DeepCopy(), edit, client.DryRunAll) == nil {
						s.Errorf("the tenant could edit %s %s/%s", kind, object.Namespace, object.Name)
					}
					if err := tenant.client.Delete(ctx, &object, client.DryRunAll, client.Preconditions{UID: &object.UID}); err == nil {
						s.Errorf("the tenant could delete %s %s/%s", kind, object.Namespace, object.Name)
					} else if strings.Contains(err.Error(), "managed by") {
						refused++
					}
				}
			}
		}, 30*time.Millisecond)
	})
	s.Cleanup(running.Wait)
	return func() int {
		stop()
		running.Wait()
		return refused
	}
}

// faults each surround or interrupt some edits, and end with everything working again.
type faults struct {
	*soak
	proxy  *proxy
	tenure *sandbox.Process
}

func (f *faults) startTenure() {
	var err error
	f.tenure, err = launch(f.Context(), f.proxy.kubeconfig)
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
	f.proxy.heal()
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
	f.proxy.heal()
}

func (f *faults) spoilReplies() {
	var mu sync.Mutex
	dice := mathrand.New(mathrand.NewPCG(f.random.Uint64(), 0))
	f.proxy.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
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
			f.proxy.forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		return roll < 2
	}))
}

// dropWatches keeps them from resuming until history is compacted, and then says that it is gone.
func (f *faults) dropWatches() {
	isWatch := func(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }
	f.proxy.answer(isWatch, withStatus([]int{http.StatusGone, http.StatusServiceUnavailable}[f.random.IntN(2)]))
	f.edits()
	f.proxy.server.CloseClientConnections()
	f.edits()
	f.compact()
	f.proxy.heal()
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
