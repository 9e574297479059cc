package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/test/harness"
)

// releases are the commits that first stored each format.
var releases = map[string]string{"1": "5e1bd19e31a3842aecb9c6fc7108011d6d65cd2f"}

// released builds a release from git, once.
func (s *scene) released(commit string) string {
	program, err := filepath.Abs(harness.Binary("release-" + commit[:7]))
	s.must(err)
	if _, err := os.Stat(program); err == nil {
		return program
	}
	build := exec.CommandContext(s.Context(), "sh", "-c",
		`git -C ../.. archive "$1" | tar -x -C "$2" && go build -C "$2" -buildvcs=false -o "$3" ./cmd/tenure`, "sh", commit, s.TempDir(), program)
	if output, err := build.CombinedOutput(); err != nil {
		s.Fatalf("building %s, which needs the whole git history: %v\n%s", commit, err, output)
	}
	return program
}

func TestUpgradeWritesNoPlacedObjectAndLeavesNoGap(t *testing.T) {
	for format, commit := range releases {
		t.Run("from format "+format, func(t *testing.T) {
			hub, member := formatScene(t)
			program := hub.released(commit)
			old, err := harness.Start(t.Context(), "Tenure is running", program, "run", "--kubeconfig", hub.cluster.OperatorKubeconfig(), "--hub-id", "fixed")
			hub.must(err)
			defer old.Stop()
			hub.storeEveryKind(member, program)
			hub.expectFormats(format + ".txt")
			sameRollout := hub.keeps("status.approvals", thePlacement)
			hub.must(stopCleanly(old))

			unwritten := []func(){hub.watchWrites(), member.watchWrites()}
			noGap := hub.keepTrying(member)
			hub.startTenure("--hub-id", "fixed")
			hub.awaitQuiet(member)
			hub.awaitEveryKind()
			for _, check := range append(unwritten, noGap, sameRollout) {
				check()
			}

			member.patch("configmaps @-a/c", `{data: {k: edited}}`)
			member.await("configmaps @-a/c", "data.k", "one")
			hub.tenure("approve placement/@")
			member.await("configmaps @-a/c", "data.k", "two")
			hub.patch("placements.tenure.dev workloads", `[{op: replace, path: /spec/objects/1/spec/template/spec/containers/0/image, value: newer}]`)
			hub.ready("placements.tenure.dev workloads")
			hub.fails(hub.as("@-alice").tryPatch("deployments.apps @-a/fields", changeImage), "managed by")
			hub.inside().create(`{apiVersion: v1, kind: Namespace, metadata: {name: works}}`)
		})
	}
}

const changeImage = `[{op: replace, path: /spec/template/spec/containers/0/image, value: mine}]`

// watchWrites returns a check that Tenure has written nothing that is placed now.
func (s *scene) watchWrites() func() {
	placed := s.placed()
	before, err := s.cluster.TenureRequests()
	s.must(err)
	return func() {
		all, err := s.cluster.TenureRequests()
		s.must(err)
		for _, request := range all[len(before):] {
			about := request.ObjectRef
			if about.Resource == "namespaces" {
				about.Namespace = ""
			}
			if _, isPlaced := placed[about.Resource+" "+about.Namespace+"/"+about.Name]; isPlaced && request.Writes() {
				s.Errorf("on %s: %s %s", s.cluster.Name, request.Verb, request.RequestURI)
			}
		}
	}
}

// awaitQuiet waits until the member has been pinged twice, and nothing else has been asked of either cluster meanwhile.
func (s *scene) awaitQuiet(member *scene) {
	lastWork, pingsThen := -1, 0
	s.until("Tenure has nothing left to do", func() bool {
		work, pings := 0, 0
		for _, cluster := range []*scene{s, member} {
			requests, err := cluster.cluster.TenureRequests()
			s.must(err)
			for _, request := range requests {
				if request.ObjectRef.Name == metav1.NamespaceSystem {
					pings++
				} else {
					work++
				}
			}
		}
		if work != lastWork {
			lastWork, pingsThen = work, pings
		}
		return pings >= pingsThen+2
	})
}

// keepTrying attempts, until the result is called, what each sort of policy refuses.
func (s *scene) keepTrying(member *scene) (stop func()) {
	alice, owner, remote := s.as("@-alice"), s.as("@-olivia"), member.as("@-alice")
	attempts := map[string]func() error{
		"edit":             func() error { return alice.tryPatch("configmaps @-a/c", `{data: {k: mine}}`, client.DryRunAll) },
		"edit on a member": func() error { return remote.tryPatch("secrets @-a/s", `{data: {k: null}}`, client.DryRunAll) },
		"edit a field":     func() error { return alice.tryPatch("deployments.apps @-a/fields", changeImage, client.DryRunAll) },
		"scale":            func() error { return remote.tryPatchPart("deployments.apps @-a/web", "scale", `{spec: {replicas: 1}}`) },
		"delete":           func() error { return owner.tryDelete("networkpolicies @-own/deny", client.DryRunAll) },
		"edit a lock":      func() error { return s.tryPatch("configmaps @-a/locked", `{data: {frozen: w}}`, client.DryRunAll) },
		"take a name":      func() error { return owner.tryCreate(namespaceIn("@", "not-ours", "")) },
		"forge": func() error {
			return alice.tryApply(in("a", `{apiVersion: v1, kind: ConfigMap, metadata: {name: forged, labels: {tenure.dev/owner: x}}}`),
				client.FieldOwner(marks.Manager))
		},
	}
	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			for name, attempt := range attempts {
				if err := attempt(); !apierrors.IsForbidden(err) && s.Context().Err() == nil {
					s.Errorf("%s: %v", name, err)
					cancel()
				}
			}
		}, 10*time.Millisecond)
	})
	s.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}
