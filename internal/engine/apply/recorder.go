package apply

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/words"
)

// Recorder is the Applier of a plan, for one cluster. It sends only dry runs. Copies of one template share
// what those have shown, so that thousands of them cost a few requests.
type Recorder struct {
	mu       sync.Mutex
	harmless map[model.Key]sets.Set[string]
	// accepted has the digests of the manifests that passed each sort of dry run.
	accepted map[string]sets.Set[string]
	local    sets.Set[schema.GroupKind]
	// letIn says of each account whether the caller may act as it.
	letIn map[string]bool
}

// NewRecorder returns one that has seen nothing.
func NewRecorder() *Recorder {
	return &Recorder{
		harmless: map[model.Key]sets.Set[string]{}, accepted: map[string]sets.Set[string]{}, local: sets.New[schema.GroupKind](), letIn: map[string]bool{},
	}
}

// ComparedLocally returns the kinds of which the caller may send no dry run.
func (r *Recorder) ComparedLocally() (kinds []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for kind := range r.local {
		kinds = append(kinds, kind.Kind)
	}
	return kinds
}

// Unimpersonated returns the accounts in whose place the caller's own rights were used.
func (r *Recorder) Unimpersonated() (accounts []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for account, isLetIn := range r.letIn {
		if !isLetIn {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

// ActAs answers someone who may not act as the account with their own rights.
func (r *Recorder) ActAs(ctx context.Context, own *client.Connection, actor model.Actor) (*client.Connection, error) {
	account, err := own.As(actor)
	if err != nil {
		return own, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, asked := r.letIn[actor.User]; !asked {
		r.letIn[actor.User] = own.Config.Impersonate.UserName == "" && account.IsLetIn(ctx)
	}
	if !r.letIn[actor.User] {
		return own, nil
	}
	return account, nil
}

func (j *job) template() model.Key { return model.Key{GroupKind: j.Key.GroupKind, Name: j.Key.Name} }

func (r *Recorder) begin(j *job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A plan shows what happens once the waiting is over.
	j.Harmless, j.Finalizing, j.Followed, j.Awaits = r.harmless[j.template()], false, false, false
	if j.isSketch = j.Want != nil && j.Want.Sketch != nil; j.isSketch {
		sketched := *j.Want
		sketched.Manifest, sketched.Sketch, j.Want = sketched.Sketch, nil, &sketched
	}
}

// mayAsk is false once the caller has been refused a dry run of this kind.
func (r *Recorder) mayAsk(j *job) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !j.isSketch && !j.View.Kind.IsAssumed && !r.local.Has(j.Key.GroupKind)
}

// answered returns the refusal that Tenure itself would get.
func (r *Recorder) answered(j *job, refusal error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if (j.actor == nil || j.actor == j.site.Cache.Connection) && client.LacksRights(refusal) {
		r.local.Insert(j.Key.GroupKind)
		return nil
	}
	if len(j.Harmless) > 0 {
		r.harmless[j.template()] = j.Harmless
	}
	return refusal
}

func (r *Recorder) confirm(ctx context.Context, j *job, a *assessment) (err error) {
	if r.mayAsk(j) {
		err = j.confirm(ctx, a)
		a.refusal = r.answered(j, a.refusal)
	}
	// Servers store no zero in many fields. Without a dry run to show that, each plan would have such a change.
	if !r.mayAsk(j) && a.Standing == decide.Ours && !a.ManifestChanged {
		a.Differences = slices.DeleteFunc(a.Differences, func(d compare.Difference) bool {
			return d.Have == nil && d.Want != nil && reflect.ValueOf(d.Want).IsZero()
		})
	}
	return err
}

func (r *Recorder) prepare(ctx context.Context, j *job, a *assessment) error {
	if a.Standing == decide.Ours {
		return nil
	}
	if err := j.checkPrerequisites(ctx); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

func (r *Recorder) apply(ctx context.Context, j *job, a *assessment, verb model.Verb) (bool, error) {
	if j.Want != nil && verb != model.Lock && verb != model.Clear && verb != model.Recreate {
		if refusal := r.rehearse(ctx, j, a); refusal != nil && (len(builtin.ImmutableFields(refusal)) > 0 || defaultsInTheWay(refusal, a.input) == nil) {
			return false, refusal
		}
	}
	differences := slices.DeleteFunc(slices.Clone(a.Differences), func(d compare.Difference) bool { return d.Cause == compare.Added })
	if j.live == nil {
		differences = compare.Leaves(j.View.Kind.Shape, j.Want.Manifest.Content)
	}
	// An unwanted object whose finalizers are taken off is going anyway.
	if j.Want != nil || verb != model.Clear {
		j.Change = &model.Change{Verb: verb, Problem: *j.flagged("", "", differences).Problem, Gated: verb == model.Delete && !j.Policy.GrantsAccess}
	}
	before, after := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if j.live != nil {
		before.Object, after.Object = j.live.Content, a.projected
	} else {
		after.Object = j.Want.Manifest.Content
	}
	if j.Change != nil && !j.isSketch {
		j.Change.Before, j.Change.After, j.Change.Hidden = before.Object, after.Object, j.hidden()
	}
	if j.Want != nil && j.Want.WaitsFor != "" {
		j.Change.Message = "It waits for " + words.Sentence(j.Want.WaitsFor)
	}
	if j.Key.GroupKind == builtin.Namespace && j.Want != nil {
		was := model.Target{Labels: before.GetLabels(), Annotations: before.GetAnnotations()}
		AssumeNamespace(j.site.Schedule, after, was.Beyond(model.Target{Labels: after.GetLabels(), Annotations: after.GetAnnotations()}))
	}
	return false, nil
}

// rehearse returns the server's refusal of the write, if a dry run shows one.
func (r *Recorder) rehearse(ctx context.Context, j *job, a *assessment) error {
	switch {
	case j.live != nil && (a.Confirmed || len(a.Differences) == 0):
		return a.refusal
	case j.live != nil:
		return r.once(j, a, func() error {
			err := r.confirm(ctx, j, a)
			return cmp.Or(err, a.refusal)
		})
	}
	err := r.once(j, a, func() error { return r.answered(j, j.rehearseCreate(ctx)) })
	// The namespace, or an account that admission looks for, may be yet to come.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && strings.HasSuffix(err.Error(), "not found") {
		return nil
	}
	return err
}

// maxVariants is how many different manifests of one name and owner are tried before the rest are taken to be as good.
const maxVariants = 50

// once skips a dry run of which the server has accepted the like.
func (r *Recorder) once(j *job, a *assessment, try func() error) error {
	question := j.OwnerID + j.template().String()
	for _, difference := range a.Differences {
		question += " " + difference.Path.String()
	}
	r.mu.Lock()
	known := r.accepted[question].Has(j.Want.Manifest.Digest) || len(r.accepted[question]) >= maxVariants
	r.mu.Unlock()
	if known || !r.mayAsk(j) {
		return nil
	}
	err := try()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.accepted[question] = r.accepted[question].Union(sets.New(j.Want.Manifest.Digest))
	}
	return err
}

func (*Recorder) requireInForce(context.Context, *job, *model.Probe) error { return nil }

func (*Recorder) sweep(context.Context, *job) (bool, error) { return true, nil }

func (*Recorder) describe(kind schema.GroupKind, differences compare.Differences, secret model.Hidden) []v1alpha1.Diff {
	return describeDifferences(kind, differences, secret, math.MaxInt)
}

// AssumeNamespace has a schedule go on as if a namespace had been applied, and had lost some labels and annotations.
func AssumeNamespace(into *schedule.Schedule, namespace metav1.Object, dropped model.Target) {
	assumed := *cmp.Or(into.Namespace(namespace.GetName()), &cache.Entry{Name: namespace.GetName(), Created: time.Now().Unix()})
	kept := model.Target{Labels: assumed.Labels, Annotations: assumed.Annotations}.Beyond(dropped)
	assumed.Labels = labels.Merge(labels.Merge(kept.Labels, namespace.GetLabels()), labels.Set{corev1.LabelMetadataName: assumed.Name})
	assumed.Annotations = labels.Merge(kept.Annotations, namespace.GetAnnotations())
	into.NamespaceChanged(assumed.Name, &assumed)
}
