package release

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/source/revision"
)

// A release's state is one Secret on the hub, and each of its results is stored as a revision is. None has an owner
// reference: after a restore the garbage collector would delete it, and each generated password would change.
const (
	recordType   = "tenure.dev/release.v1"
	ownerLabel   = "tenure.dev/release-of"
	clusterLabel = "tenure.dev/release-on"
	stateKey     = "state"
)

// state is stored as JSON, so later releases of Tenure must read it.
type state struct {
	Owner        marks.Owner `json:"owner"`
	Namespace    string      `json:"namespace"`
	Name         string      `json:"name"`
	PerNamespace bool        `json:"perNamespace,omitempty"`
	// ClusterID tells a cluster from one that was built again under its name.
	ClusterID types.UID `json:"clusterID"`
	// Placed is what the engine has. Next takes its place once its first hooks have run.
	Placed version `json:"placed,omitzero"`
	Next   version `json:"next,omitzero"`
	// IsInstalled means that the post-install hooks have run.
	IsInstalled bool `json:"installed,omitempty"`
	// IsAdopted means that it was there before Tenure. IsAdopting lasts until all its objects are in sync.
	IsAdopted  bool `json:"adopted,omitempty"`
	IsAdopting bool `json:"adopting,omitempty"`
	// RetiresHelm lasts until Helm's record is retired. HelmHooks are the hookNames in that record.
	RetiresHelm bool   `json:"retiresHelm,omitempty"`
	HelmHooks   string `json:"helmHooks,omitempty"`
	// IsDeleting means that the pre-delete hooks have run.
	IsDeleting bool    `json:"deleting,omitempty"`
	Run        hookRun `json:"run,omitzero"`
}

// version is one render.
type version struct {
	// ID names the stored result. Inputs is a hash of what it was made from.
	ID        string `json:"id"`
	Inputs    string `json:"inputs"`
	Revision  int    `json:"revision"`
	IsUpgrade bool   `json:"upgrade,omitempty"`
	// Before and After are the hooks that are still to run.
	Before chart.Event `json:"before,omitempty"`
	After  chart.Event `json:"after,omitempty"`
}

// hookRun is how far the hooks of one event are.
type hookRun struct {
	Event chart.Event `json:"event"`
	// Token is on each hook that this run has made. Done counts those that need no other look.
	Token string `json:"token"`
	Done  int    `json:"done,omitempty"`
	// Failure is that of the next hook. It stands while the owner has the revision FailedUnder and, if IsKept, the hook exists.
	Failure     string `json:"failure,omitempty"`
	FailedUnder string `json:"failedUnder,omitempty"`
	IsKept      bool   `json:"kept,omitempty"`
}

// release is one on one cluster.
type release struct {
	state
	name types.NamespacedName
	hub  *client.Connection
	// record is the metadata of its Secret, with no UID if there is none. IsCurrent is false while the hub may have another.
	record    metav1.ObjectMeta
	isCurrent bool
	results   map[string]*chart.Result

	// draft is rendered and not stored.
	draft *draft
	// formerHidden are the secret values of the result before, which live objects may still have.
	formerHidden model.Hidden
	// checkedAt is when the newest result was last known to fit the cluster, under the revision checkedUnder.
	checkedAt    time.Time
	checkedUnder string
	setback      setback
	// makesNamespace is for a preview, which goes on as if it had.
	makesNamespace bool
}

func (r *release) isRecorded() bool      { return r.record.UID != "" }
func (r *release) placed() *chart.Result { return r.results[r.Placed.ID] }
func (r *release) next() *chart.Result   { return r.results[r.Next.ID] }

func (r *release) secrets() corev1client.SecretInterface {
	return r.hub.Typed.CoreV1().Secrets(v1alpha1.SystemNamespace)
}

func (r *release) store() revision.Store {
	return revision.Store{Hub: r.hub, Owner: metav1.OwnerReference{UID: types.UID(r.record.Name)}}
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

func (w *worker) newRelease(name types.NamespacedName) *release {
	return &release{
		name: name, hub: w.Hub, results: map[string]*chart.Result{},
		record: metav1.ObjectMeta{Name: "release-" + model.Digest(nil, w.Guard.Hub, w.Name, name.Namespace, name.Name)},
	}
}

func (w *worker) recordLabels() labels.Set {
	return labels.Set{ownerLabel: w.name.ID(w.Guard.Hub), clusterLabel: w.Name}
}

func listRecords(ctx context.Context, hub *client.Connection, picked labels.Set) ([]corev1.Secret, error) {
	list, err := hub.Typed.CoreV1().Secrets(v1alpha1.SystemNamespace).List(ctx,
		metav1.ListOptions{LabelSelector: picked.String(), FieldSelector: "type=" + recordType})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// readAll returns the releases that an owner has on record here. Their results are still to be read.
func (w *worker) readAll(ctx context.Context) (map[types.NamespacedName]*release, error) {
	records, err := listRecords(ctx, w.Hub, w.recordLabels())
	// Whoever may not read them still gets a plan, from the live objects.
	if err != nil && (!w.IsPreview || !apierrors.IsForbidden(err)) {
		return nil, err
	}
	all := map[types.NamespacedName]*release{}
	for _, record := range records {
		var stored state
		if json.Unmarshal(record.Data[stateKey], &stored) != nil {
			return nil, damaged(record.Name)
		}
		r := w.newRelease(types.NamespacedName{Namespace: stored.Namespace, Name: stored.Name})
		if all[r.name] = r; r.record.Name != record.Name {
			return nil, damaged(record.Name)
		}
		r.state, r.record = stored, record.ObjectMeta
	}
	return all, nil
}

func damaged(name string) error {
	return model.Faultf(v1alpha1.ReasonInvalid, "the Secret %s/%s is damaged; restore it, or delete it to have the chart installed anew",
		v1alpha1.SystemNamespace, name)
}

// refresh reads the record and its results.
func (r *release) refresh(ctx context.Context) error {
	record, err := r.secrets().Get(ctx, r.record.Name, metav1.GetOptions{})
	var stored state
	switch {
	case client.IsAbsent(err, r.record.Name):
		record = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: r.record.Name}}
	case err != nil:
		return err
	case json.Unmarshal(record.Data[stateKey], &stored) != nil:
		return damaged(record.Name)
	}
	results := map[string]*chart.Result{}
	for id := range sets.New(stored.Placed.ID, stored.Next.ID).Delete("") {
		if results[id] = r.results[id]; results[id] != nil {
			continue
		}
		content, err := r.store().Load(ctx, id)
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if results[id] = (&chart.Result{}); json.Unmarshal(content, results[id]) != nil {
			return damaged(record.Name)
		}
	}
	r.state, r.record, r.results, r.isCurrent = stored, record.ObjectMeta, results, true
	return nil
}

// update changes the state only once the hub has it, and only if nobody else has changed it there.
func (r *release) update(ctx context.Context, change func(*state)) error {
	next := r.state
	change(&next)
	encoded, err := json.Marshal(next)
	if err != nil {
		return err
	}
	record := &corev1.Secret{ObjectMeta: r.record, Type: recordType, Data: map[string][]byte{stateKey: encoded}}
	if r.isRecorded() {
		record, err = r.secrets().Update(ctx, record, metav1.UpdateOptions{})
	} else {
		record, err = r.secrets().Create(ctx, record, metav1.CreateOptions{})
	}
	if r.isCurrent = err == nil; err != nil {
		return fmt.Errorf("cannot store its record: %w", err)
	}
	inUse := sets.New(next.Placed.ID, next.Next.ID)
	dropsResult := !inUse.Clone().Insert("").HasAll(r.Placed.ID, r.Next.ID)
	r.state, r.record = next, record.ObjectMeta
	if dropsResult {
		maps.DeleteFunc(r.results, func(id string, _ *chart.Result) bool { return !inUse.Has(id) })
		// What stays behind goes with the next change, or with the record.
		_ = r.store().Prune(ctx, inUse)
	}
	return nil
}

// discard first empties the record, which proves that it is still this owner's.
func (r *release) discard(ctx context.Context) error {
	if !r.isRecorded() {
		return nil
	}
	if err := r.update(ctx, func(s *state) { *s = state{Owner: s.Owner, Namespace: s.Namespace, Name: s.Name} }); err != nil {
		return err
	}
	if err := r.store().Prune(ctx, nil); err != nil {
		return err
	}
	unchanged := &metav1.Preconditions{UID: &r.record.UID, ResourceVersion: &r.record.ResourceVersion}
	r.isCurrent = false
	return ctrlclient.IgnoreNotFound(r.secrets().Delete(ctx, r.record.Name, metav1.DeleteOptions{Preconditions: unchanged}))
}

// Discard removes the records that an owner still has, as on clusters that have left.
func Discard(ctx context.Context, hub *client.Connection, ownerID string) error {
	records, err := listRecords(ctx, hub, labels.Set{ownerLabel: ownerID})
	for _, record := range records {
		err = errors.Join(err, (&release{hub: hub, record: record.ObjectMeta}).discard(ctx))
	}
	return err
}
