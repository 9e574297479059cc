package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// backUp copies a cluster's etcd. The result puts the copy back, as a restore from a snapshot does.
func (s *scene) backUp() (restore func()) {
	data, backup := s.cluster.File("etcd"), filepath.Join(s.TempDir(), "etcd")
	whileStopped := func(work func() error) {
		s.cluster.Stop()
		s.must(errors.Join(work(), s.cluster.Start(s.Context())))
	}
	whileStopped(func() error { return os.CopyFS(backup, os.DirFS(data)) })
	return func() {
		whileStopped(func() error { return errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(backup))) })
	}
}

func TestRestoredHubIsListedAgainAndItsOrphansCanBeReleased(t *testing.T) {
	hub := private(t, "--no-controllers")
	hub.namespaces("a")
	member := hub.newMember("eu", "--no-controllers")
	proxy := hub.startProxy()
	hub.startTenureWith(proxy.kubeconfig)
	hub.enlist("eu", hub.read(member.cluster.OperatorKubeconfig()))
	const (
		c    = "configmaps @-a/c"
		both = `targets: {clusters: {names: [hub, eu]}, namespaces: {selector: {matchLabels: {test: "@"}}}}`
	)
	hub.place(both, objects(configMap("c", "k: one"), configMap("dropped", "")))
	defer hub.sameObjects("configmaps @-a/dropped")()
	const witness = "configmaps @-a/witness"
	hub.apply(placement("witness", objects(in("a", configMap("witness", "k: v")))))
	hub.ready("placements.tenure.dev witness")
	restore := hub.backUp()
	for i := range 100 {
		hub.apply(in("a", configMap("filler", fmt.Sprint("k: v", i))))
	}
	hub.place(both, objects(configMap("c", "k: two"), secret("later", "stringData: {k: SECRET}")))
	hub.apply(placement("later", allMembers, objects(configMap("later", ""))))
	hub.ready("placements.tenure.dev later")

	// A server that is starting can keep a status write waiting, and with it the worker that would notice the restore.
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	proxy.answer(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, hub.expand("/placements/@/status")) },
		func(w http.ResponseWriter, _ *http.Request) {
			<-released
			w.WriteHeader(http.StatusServiceUnavailable)
		})
	restore()
	hub.patch(witness, `{data: {k: edited}}`)
	hub.await(witness, "data.k", "v")
	hub.remove("placements.tenure.dev witness")
	hub.awaitGone(witness)
	proxy.heal()
	release()

	// This is the generation that "two" had.
	hub.declare(both, objects(configMap("c", "k: three"), configMap("dropped", "")))
	hub.await(c, "data.k", "three")
	member.await(c, "data.k", "three")
	hub.patch(c, `{data: {k: edited}}`)
	hub.await(c, "data.k", "three")
	hub.ready(thePlacement)

	defer member.sameObjects("configmaps @-a/later", "secrets @-a/later")()
	defer member.untouched(c)()
	hub.must(hub.awaitOutput("status", "ConfigMap @-a/later", "Placement/later", "Secret @-a/later", "2 guarded objects", "tenure orphans --release"))
	hub.contains(hub.tenure("orphans -n other --release --yes"), "No orphan")
	_, err := hub.tryTenure("orphans --release")
	hub.fails(err, "nothing was changed")
	hub.contains(hub.tenure("orphans --release --yes"), "Released 2 objects")
	member.as("@-alice").patch("configmaps @-a/later", `{data: {k: mine}}`)
	hub.contains(hub.tenure("orphans"), "No orphan")
}
