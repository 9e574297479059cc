package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/test/harness"
)

// patience allows for the race detector on a busy machine, where an owner of 1.5 MB takes most of a minute.
const patience = 2 * time.Minute

// scene is one test's view of one cluster, as one user.
type scene struct {
	*testing.T
	id       string
	cluster  *harness.Cluster
	config   *rest.Config
	client   client.Client
	warnings *warnings
}

type warnings struct {
	sync.Mutex
	texts []string
}

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.Lock()
	defer w.Unlock()
	w.texts = append(w.texts, text)
}

func (w *warnings) String() string {
	w.Lock()
	defer w.Unlock()
	return strings.Join(w.texts, "\n")
}

var sceneCount atomic.Int32

// shared starts a test on the shared cluster, with a namespace @-NAME for each name.
func shared(t *testing.T, namespaces ...string) *scene {
	awaitTurn(t, sharing)
	s := newScene(t, sharedCluster)
	s.namespaces(namespaces...)
	return s
}

var privateTests = flag.String("private", "", "of the tests that start clusters of their own, run only those that match")

// These bound how many tests run at once on the shared cluster, and on control planes of their own.
var sharing, ownClusters = make(chan struct{}, 5), make(chan struct{}, 3)

func awaitTurn(t *testing.T, turns chan struct{}) {
	t.Parallel()
	turns <- struct{}{}
	t.Cleanup(func() { <-turns })
}

// private starts a test on a cluster of its own, with no Tenure running.
func private(t *testing.T, flags ...string) *scene {
	if !regexp.MustCompile(*privateTests).MatchString(t.Name()) {
		t.Skip("-private leaves it out")
	}
	awaitTurn(t, ownClusters)
	return newScene(t, startCluster(t, "hub", flags...))
}

func startCluster(t *testing.T, name string, flags ...string) *harness.Cluster {
	t.Helper()
	// A control plane that starts takes both cores. Deleting a namespace is up to 150 requests, one after the other,
	// and where there are controllers each would wait for its turn.
	cluster := &harness.Cluster{Name: name, Dir: t.TempDir(), Flags: flags, Yields: slices.Contains(flags, "--no-controllers")}
	if err := cluster.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cluster.Stop() })
	return cluster
}

func newScene(t *testing.T, cluster *harness.Cluster) *scene {
	s := &scene{T: t, id: fmt.Sprintf("t%d", sceneCount.Add(1))}
	return s.on(cluster)
}

// on is the same test as the admin of another cluster.
func (s *scene) on(cluster *harness.Cluster) *scene {
	config, err := cluster.Config()
	s.must(err)
	return (&scene{T: s.T, id: s.id, cluster: cluster}).connect(config)
}

func (s *scene) connect(config *rest.Config) *scene {
	s.config, s.warnings = config, &warnings{}
	config.WarningHandlerWithContext = s.warnings
	var err error
	s.client, err = client.New(config, client.Options{FieldOwner: "test"})
	s.must(err)
	return s
}

// as is the same test as another user.
func (s *scene) as(user string, groups ...string) *scene {
	config := rest.CopyConfig(s.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: s.expand(user), Groups: groups}
	return (&scene{T: s.T, id: s.id, cluster: s.cluster}).connect(config)
}

// run is a subtest with the same names.
func (s *scene) run(name string, test func(*scene)) {
	s.Run(name, func(t *testing.T) {
		sub := *s
		sub.T = t
		test(&sub)
	})
}

func (s *scene) startTenure(flags ...string) *harness.Process {
	s.Helper()
	return s.startTenureWith(s.cluster.OperatorKubeconfig(), flags...)
}

func (s *scene) startTenureWith(kubeconfig string, flags ...string) *harness.Process {
	s.Helper()
	tenure, err := launch(s.Context(), kubeconfig, flags...)
	s.must(err)
	s.Cleanup(func() {
		if err := stopCleanly(tenure); err != nil {
			s.Error(err)
		} else if s.Failed() {
			s.Log(tenure.Output())
		}
	})
	return tenure
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) expand(text string) string {
	return strings.NewReplacer("@", s.id, "SECRET64", secretValueEncoded, "SECRET", secretValue).Replace(text)
}

func (s *scene) serverAtLeast(minor uint) bool {
	info, err := discovery.NewDiscoveryClientForConfigOrDie(s.config).ServerVersion()
	s.must(err)
	return version.MustParseGeneric(info.GitVersion).AtLeast(version.MajorMinor(1, minor))
}

// eventually waits until check returns nil.
func (s *scene) eventually(check func() error) {
	s.Helper()
	var last error
	if wait.PollUntilContextTimeout(s.Context(), 50*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		s.Fatalf("still, after %s: %v", patience, last)
	}
}

func (s *scene) until(what string, holds func() bool) {
	s.Helper()
	s.eventually(func() error {
		if !holds() {
			return errors.New("waiting until " + what)
		}
		return nil
	})
}

// namespaces makes @-NAME, labelled test=@, with the user @-alice as its admin.
func (s *scene) namespaces(names ...string) {
	s.Helper()
	for _, name := range names {
		s.apply(strings.ReplaceAll(`
{apiVersion: v1, kind: Namespace, metadata: {name: "@-NAME", labels: {test: "@"}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: alice, namespace: "@-NAME"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: User, name: "@-alice"}]`, "NAME", name))
	}
}

func (s *scene) parse(manifests string) []*unstructured.Unstructured {
	s.Helper()
	var objects []*unstructured.Unstructured
	// The marker keeps a document in flow style from being taken for JSON.
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader("---\n" + s.expand(manifests)))
	for {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		if s.must(err); object != nil {
			objects = append(objects, object)
		}
	}
}

func (s *scene) tryApply(manifests string, options ...client.ApplyOption) error {
	s.Helper()
	for _, object := range s.parse(manifests) {
		if err := s.client.Apply(s.Context(), client.ApplyConfigurationFromUnstructured(object), append(options, client.ForceOwnership)...); err != nil {
			return err
		}
	}
	return nil
}

func (s *scene) apply(manifests string, options ...client.ApplyOption) {
	s.Helper()
	s.must(s.tryApply(manifests, options...))
}

func (s *scene) tryCreate(manifest string) error {
	return s.client.Create(s.Context(), s.parse(manifest)[0])
}

// create makes an object as kubectl create would, so that its manager also gets the server's defaults.
func (s *scene) create(manifest string) {
	s.Helper()
	s.must(s.tryCreate(manifest))
}

// stub reads a reference such as "deployments.apps @-a/web" or "namespaces @-a".
func (s *scene) stub(reference string) *unstructured.Unstructured {
	s.Helper()
	resource, place, _ := strings.Cut(s.expand(reference), " ")
	object := &unstructured.Unstructured{}
	s.eventually(func() error {
		kind, err := s.client.RESTMapper().KindFor(schema.ParseGroupResource(resource).WithVersion(""))
		object.SetGroupVersionKind(kind)
		return err
	})
	object.SetName(place)
	if namespace, name, namespaced := strings.Cut(place, "/"); namespaced {
		object.SetNamespace(namespace)
		object.SetName(name)
	}
	return object
}

// find returns nil for an object that does not exist.
func (s *scene) find(reference string) *unstructured.Unstructured {
	s.Helper()
	object := s.stub(reference)
	err := s.client.Get(s.Context(), client.ObjectKeyFromObject(object), object)
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.must(err)
	return object
}

// value returns a field as text, as JSON unless it is a string. It is empty if the field or the object is absent.
func (s *scene) value(reference, path string) string {
	s.Helper()
	object := s.find(reference)
	if object == nil {
		return ""
	}
	value := fieldpath.MustParse(path)[0].First(object.Object)
	if text, isText := value.(string); isText || value == nil {
		return text
	}
	encoded, err := json.Marshal(value)
	s.must(err)
	return string(encoded)
}

func (s *scene) check(reference, path, want string) error {
	s.Helper()
	if have := s.value(reference, path); have != s.expand(want) {
		return fmt.Errorf("%s has %s = %q, want %q", s.expand(reference), path, have, s.expand(want))
	}
	return nil
}

func (s *scene) expect(reference, path, want string) {
	s.Helper()
	if err := s.check(reference, path, want); err != nil {
		s.Error(err)
	}
}

func (s *scene) await(reference, path, want string) {
	s.Helper()
	s.eventually(func() error { return s.check(reference, path, want) })
}

func (s *scene) awaitGone(reference string) {
	s.Helper()
	s.await(reference, "metadata.uid", "")
}

func (s *scene) expectAbsent(reference string) {
	s.Helper()
	s.expect(reference, "metadata.uid", "")
}

// keeps returns a check that a field that is set now still has this value.
func (s *scene) keeps(path string, references ...string) func() {
	s.Helper()
	values := make([]string, len(references))
	for i, reference := range references {
		if values[i] = s.value(reference, path); values[i] == "" {
			s.Fatalf("%s has no %s", reference, path)
		}
	}
	return func() {
		s.Helper()
		for i, reference := range references {
			s.expect(reference, path, values[i])
		}
	}
}

func (s *scene) untouched(references ...string) func() {
	s.Helper()
	return s.keeps("metadata.resourceVersion", references...)
}

func (s *scene) sameObjects(references ...string) func() {
	s.Helper()
	return s.keeps("metadata.uid", references...)
}

// rawPatch reads YAML: a list is a JSON Patch, and a map a merge patch.
func (s *scene) rawPatch(patch string) client.Patch {
	s.Helper()
	encoded, err := yaml.ToJSON([]byte("---\n" + s.expand(patch)))
	s.must(err)
	if encoded[0] == '[' {
		return client.RawPatch(types.JSONPatchType, encoded)
	}
	return client.RawPatch(types.MergePatchType, encoded)
}

func (s *scene) tryPatch(reference, patch string, options ...client.PatchOption) error {
	return s.client.Patch(s.Context(), s.stub(reference), s.rawPatch(patch), options...)
}

func (s *scene) patch(reference, patch string) {
	s.Helper()
	s.must(s.tryPatch(reference, patch))
}

func (s *scene) tryPatchPart(reference, subresource, patch string) error {
	return s.client.SubResource(subresource).Patch(s.Context(), s.stub(reference), s.rawPatch(patch))
}

func (s *scene) tryDelete(reference string, options ...client.DeleteOption) error {
	return s.client.Delete(s.Context(), s.stub(reference), options...)
}

// remove deletes an object and waits until it is gone.
func (s *scene) remove(reference string) {
	s.Helper()
	uid := s.value(reference, "metadata.uid")
	s.must(s.tryDelete(reference))
	s.eventually(func() error {
		if s.value(reference, "metadata.uid") == uid {
			return fmt.Errorf("%s is still there: %s", reference, s.value(reference, "status"))
		}
		return nil
	})
}

func (s *scene) tryKubectl(input, command string) (string, error) {
	args := strings.Fields(s.expand(command))
	if user := s.config.Impersonate.UserName; user != "" {
		args = append(args, "--as", user)
	}
	return s.cluster.Kubectl(s.Context(), s.expand(input), args...)
}

func (s *scene) kubectl(input, command string) string {
	s.Helper()
	output, err := s.tryKubectl(input, command)
	s.must(err)
	return output
}

// awaitKubectl repeats a command until it succeeds.
func (s *scene) awaitKubectl(command string) {
	s.Helper()
	s.eventually(func() error {
		_, err := s.tryKubectl("", command)
		return err
	})
}

func (s *scene) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, s.expand(part)) {
			s.Errorf("%q does not contain %q", text, s.expand(part))
		}
	}
}

func (s *scene) fails(err error, parts ...string) {
	s.Helper()
	if err == nil {
		s.Errorf("it succeeded; want an error with %q", parts)
		return
	}
	s.contains(err.Error(), parts...)
}

// refused expects the guard's answer, naming the test's Placement.
func (s *scene) refused(err error) {
	s.Helper()
	if s.fails(err, "managed by Placement/@", "Change it there"); err != nil && !strings.Contains(err.Error(), "forbidden") {
		s.Errorf("the refusal is not Forbidden: %v", err)
	}
}
