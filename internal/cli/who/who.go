package who

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render"
)

// Report is the output of tenure who -o json.
type Report struct {
	Object string `json:"object"`
	// Owner is absent for an object that is not Tenure's. Origin is created or adopted.
	Owner     string `json:"owner,omitempty"`
	Hub       string `json:"hub,omitempty"`
	Origin    string `json:"origin,omitempty"`
	ClaimedBy string `json:"claimedBy,omitempty"`
	// Guard is the ID of its rule set.
	Guard  string   `json:"guard,omitempty"`
	Unlock *Unlock  `json:"unlock,omitempty"`
	Locks  []string `json:"locks"`
	Fields []Field  `json:"fields"`
	// Delete and AddLabel are what the caller may do besides changing fields.
	Delete   Verdict `json:"delete"`
	AddLabel Verdict `json:"addLabel"`
}

// Unlock is read from the object.
type Unlock struct {
	Until  string `json:"until"`
	By     string `json:"by"`
	Reason string `json:"reason"`
}

// Field is one that some manager has set.
type Field struct {
	Path   string   `json:"path"`
	SetBy  []string `json:"setBy"`
	Change Verdict  `json:"change"`

	pointer string
	value   any
}

// maxTried bounds the dry runs about one object.
const maxTried, parallel = 300, 16

// Ask looks at one object.
func Ask(ctx context.Context, cluster *client.Connection, kind *shape.Kind, object *unstructured.Unstructured) (*Report, error) {
	annotations := object.GetAnnotations()
	r := &Report{Object: words.Subject(kind.Kind, object.GetNamespace(), object.GetName(), ""), ClaimedBy: builtin.CoOwner(object), Locks: []string{}}
	if marks.ProvenOwner(object) != "" {
		r.Owner, r.Hub, r.Guard = annotations[marks.OwnerAnnotation], annotations[marks.HubAnnotation], object.GetLabels()[marks.GuardLabel]
		r.Origin = cmp.Or(annotations[marks.OriginAnnotation], marks.OriginAdopted)
		if until := annotations[marks.UnlockedUntil]; until != "" {
			r.Unlock = &Unlock{until, annotations[marks.UnlockedBy], annotations[marks.UnlockReason]}
		}
	}
	var err error
	if r.Fields, err = managedFields(object); err != nil {
		return nil, err
	}
	t := trial{cluster.Objects(kind), kind, object}
	group, tries := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	group.Go(func() (err error) { r.Delete, err = t.deletion(tries); return err })
	group.Go(func() (err error) { r.AddLabel, err = t.newLabel(tries); return err })
	for i := range r.Fields {
		if r.Fields[i].Change = (Verdict{Answer: Unknown, Why: "not tried"}); i < maxTried {
			group.Go(func() (err error) { r.Fields[i].Change, err = t.change(tries, r.Fields[i]); return err })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	locks := listedLocks(ctx, cluster, object)
	for _, field := range r.Fields {
		locks.Insert(lockName.FindAllString(field.Change.Why, -1)...)
	}
	r.Locks = sets.List(locks)
	return r, nil
}

// listedLocks finds nothing on a member, or for a caller who may not list FieldLocks. Refusals then name them.
func listedLocks(ctx context.Context, cluster *client.Connection, object *unstructured.Unstructured) sets.Set[string] {
	var locks v1alpha1.FieldLockList
	names := sets.New[string]()
	if cluster.Read(ctx, v1alpha1.GroupVersion.WithResource("fieldlocks"), "", "", &locks) != nil {
		return names
	}
	namespace := &corev1.Namespace{}
	if object.GetNamespace() != "" {
		_ = cluster.Read(ctx, corev1.SchemeGroupVersion.WithResource("namespaces"), "", object.GetNamespace(), namespace) // Unread, it has no labels.
	}
	selects := func(selector *v1alpha1.LabelSelector, of map[string]string) bool {
		compiled, err := metav1.LabelSelectorAsSelector(selector.Standard())
		return selector == nil || err == nil && compiled.Matches(labels.Set(of))
	}
	for _, lock := range locks.Items {
		match := lock.Spec.Match
		targets, err := render.ClusterTargets(lock.Spec.Clusters)
		if err == nil && targets.MatchesCluster(model.Target{Name: v1alpha1.Hub}) &&
			selects(match.NamespaceSelector, namespace.Labels) && selects(match.ObjectSelector, object.GetLabels()) &&
			schema.FromAPIVersionAndKind(match.APIVersion, match.Kind).GroupKind() == object.GroupVersionKind().GroupKind() {
			names.Insert("FieldLock/" + lock.Name)
		}
	}
	return names
}
