package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/compare"
	"github.com/tenure/tenure/internal/desired"
)

// Preview makes an engine note its writes instead of sending them. Copies of one template share what
// dry runs have shown, so that thousands of them cost a few requests.
type Preview struct {
	// NameUnknown means that the cluster may go by another name at its hub.
	NameUnknown bool

	mu       sync.Mutex
	harmless map[desired.Key]sets.Set[string]
	// accepted has the digests of the manifests that passed each sort of dry run.
	accepted map[string]sets.Set[string]
	local    sets.Set[schema.GroupKind]
}

// NewPreview is for one cluster.
func NewPreview() *Preview {
	return &Preview{harmless: map[desired.Key]sets.Set[string]{}, accepted: map[string]sets.Set[string]{}, local: sets.New[schema.GroupKind]()}
}

// ComparedLocally returns the kinds of which the caller may send no dry run.
func (p *Preview) ComparedLocally() (kinds []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for kind := range p.local {
		kinds = append(kinds, kind.Kind)
	}
	return kinds
}

func (j *job) template() desired.Key {
	return desired.Key{GroupKind: j.key.GroupKind, Name: j.key.Name}
}

func (p *Preview) recall(j *job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	j.harmless = p.harmless[j.template()]
}

// mayAsk is false once the caller has been refused a dry run of this kind.
func (p *Preview) mayAsk(j *job) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.local.Has(j.key.GroupKind)
}

// answered returns the refusal that Tenure itself would get.
func (p *Preview) answered(j *job, refusal error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if (j.actor == nil || j.actor == j.cluster.Connection) && clusters.LacksRights(refusal) {
		p.local.Insert(j.key.GroupKind)
		return nil
	}
	if len(j.harmless) > 0 {
		p.harmless[j.template()] = j.harmless
	}
	return refusal
}

// maxVariants is how many different manifests of one name and owner are tried before the rest are taken to be as good.
const maxVariants = 50

// once skips a dry run of which the server has accepted the like.
func (p *Preview) once(j *job, a *assessment, try func() error) error {
	question := j.owner.id + j.template().String()
	for _, difference := range a.Differences {
		question += " " + difference.Path.String()
	}
	p.mu.Lock()
	known := p.accepted[question].Has(j.want.Manifest.Digest) || len(p.accepted[question]) >= maxVariants
	p.mu.Unlock()
	if known || !p.mayAsk(j) {
		return nil
	}
	err := try()
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.accepted[question] = p.accepted[question].Union(sets.New(j.want.Manifest.Digest))
	}
	return err
}

// foresee stands in for a write.
func (j *job) foresee(ctx context.Context, a *assessment, verb Verb) (outcome, error) {
	switch {
	case verb == Clear && j.want == nil:
		return outcome{state: synced}, nil
	case verb == Clear:
		verb = Recreate
	case verb == Lock:
		verb = Update
	case verb == Create && j.policy.NeverCreates:
		return outcome{state: waiting}, nil
	case j.want != nil:
		refusal := j.rehearse(ctx, a)
		if len(builtin.ImmutableFields(refusal)) > 0 && j.mayRecreate() {
			verb = Recreate
		} else if refusal != nil && defaultsInTheWay(refusal, a.input) == nil {
			return outcome{}, refusal
		}
	}
	differences := slices.DeleteFunc(slices.Clone(a.Differences), func(d compare.Difference) bool { return d.Cause == compare.Added })
	if verb == Create {
		differences = compare.Leaves(j.view.Kind.Shape, j.want.Manifest.Content)
	}
	j.change = &Change{Verb: verb, Problem: *j.flagged("", "", differences).problem, Gated: verb == Delete && !j.policy.GrantsAccess}
	if j.key.GroupKind == builtin.Namespace && j.want != nil {
		j.cluster.AssumeNamespace(&unstructured.Unstructured{Object: j.want.Manifest.Content}, nil)
	}
	return outcome{state: synced}, nil
}

// rehearse returns the server's refusal of the write, if a dry run shows one.
func (j *job) rehearse(ctx context.Context, a *assessment) error {
	preview := j.cluster.Preview
	if a.Standing != Ours {
		if err := j.checkPrerequisites(ctx); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	switch {
	case j.live != nil && (a.Confirmed || len(a.Differences) == 0):
		return a.refusal
	case j.live != nil:
		return preview.once(j, a, func() error { return cmp.Or(j.confirm(ctx, a), a.refusal) })
	}
	err := preview.once(j, a, func() error { return preview.answered(j, j.rehearseCreate(ctx)) })
	// The namespace, or an account that admission looks for, may be yet to come.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && strings.HasSuffix(err.Error(), "not found") {
		return nil
	}
	return err
}

// AssumeNamespace has a preview go on as if a namespace had been applied, and had lost some labels.
func (c *Cluster) AssumeNamespace(namespace metav1.Object, dropped []string) {
	assumed := &clusters.Entry{}
	assumed.CreationTimestamp = metav1.Now()
	c.mu.Lock()
	if live := c.namespaces[namespace.GetName()]; live != nil {
		assumed.ObjectMeta = live.ObjectMeta
	}
	c.mu.Unlock()
	assumed.Name = namespace.GetName()
	assumed.Labels = labels.Merge(labels.Merge(assumed.Labels, namespace.GetLabels()), labels.Set{corev1.LabelMetadataName: assumed.Name})
	maps.DeleteFunc(assumed.Labels, func(key, _ string) bool { return slices.Contains(dropped, key) })
	assumed.Annotations = labels.Merge(assumed.Annotations, namespace.GetAnnotations())
	listener{c}.NamespaceChanged(assumed.Name, assumed)
}

// Namespace returns one as the engine sees it, which in a preview is as it would be.
func (c *Cluster) Namespace(name string) metav1.ObjectMeta {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.namespaces[name], &clusters.Entry{}).ObjectMeta
}

// AtRest reports whether the engine has looked at everything. A task that is just being picked up can escape it, so ask twice.
func (c *Cluster) AtRest() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !errors.Is(c.namespacesErr, clusters.ErrLoading) && c.lanes.isIdle() &&
		!slices.ContainsFunc(slices.Collect(maps.Values(c.owners)), (*owner).busy)
}
