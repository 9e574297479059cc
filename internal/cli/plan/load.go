package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/source/manifests"
)

func (q *request) readHub(ctx context.Context) error {
	if q.live = newSnapshot(); !q.isHub {
		return nil
	}
	for _, kind := range catalog.All() {
		var list struct {
			Items []json.RawMessage `json:"items"`
		}
		if err := q.hub.Read(ctx, kind.Resource(), "", "", &list); apierrors.IsForbidden(err) {
			q.unreadable.Insert(kind.Kind)
		} else if ctrlclient.IgnoreNotFound(err) != nil {
			return err
		}
		for _, data := range list.Items {
			q.live.put(withManagers(data, kind.New()))
		}
	}
	q.readByName(ctx)
	return nil
}

// load puts the files over the hub's own resources, and picks the owners to plan. Known is what earlier runs have found.
func (r *run) load(ctx context.Context, files Files, known *shifts) error {
	r.shifts = known.clone()
	applied, err := r.sort(files.Applied)
	if err != nil {
		return err
	}
	for _, document := range applied.own {
		if err := r.admit(ctx, document); err != nil {
			return err
		}
	}
	own := applied.own
	for _, document := range applied.others {
		if of := r.blueprintOf(document); of == nil {
			err = r.assume(ctx, document, &document.Unstructured)
		} else {
			own, err = append(own, document), r.admitInstance(ctx, of, document)
		}
		if err != nil {
			return err
		}
	}
	plain := len(files.Applied) - len(own)
	if err := errors.Join(manifests.Distinct(own), r.removeAll(ctx, files, applied)); err != nil {
		return err
	}
	r.chooseUsers(own)
	r.chooseSuccessors()
	r.describeRollouts()
	if err := r.chooseFollowers(ctx); err != nil {
		return err
	}
	r.leaveOutWhatCannotBeTold()
	if len(own)+len(files.Removed)+len(r.subjects) == 0 {
		return errors.New(strings.Join(append([]string{"the files hold none of Tenure's kinds, and nothing that an owner reads; " +
			"for plain objects, use kubectl diff"}, r.result.Unknown...), ". "))
	}
	if plain > 0 {
		r.note("Objects of other kinds are not planned (the files have %d). Among them, namespaces, CRDs, sources, values and chunks count as applied.", plain)
	}
	if r.Here && r.hubIDGiven {
		r.note("With --here this cluster goes by the name hub and has no labels, and objects of a kind that the files no longer have are not found.")
	}
	return nil
}

// sorted has copies of some documents: those of Tenure's kinds, with their namespaces filled in, and the rest.
type sorted struct{ own, others []manifests.Document }

func (r *run) sort(documents []manifests.Document) (found sorted, _ error) {
	for _, document := range documents {
		document.Unstructured = *document.DeepCopy()
		if document.GroupVersionKind().Group != v1alpha1.Group {
			found.others = append(found.others, document)
			continue
		}
		kind, known := catalog.Find(document.GetKind())
		if !known || document.GroupVersionKind() != v1alpha1.GroupVersion.WithKind(kind.Kind) {
			return found, fmt.Errorf("%s: Tenure has no such kind in %s; kubectl api-resources --api-group %s lists them",
				document.Subject(), document.GetAPIVersion(), v1alpha1.Group)
		}
		if document.SetNamespace(cmp.Or(document.GetNamespace(), r.Namespace)); !kind.Namespaced {
			document.SetNamespace("")
		}
		found.own = append(found.own, document)
	}
	return found, nil
}

func (r *run) note(format string, args ...any) {
	r.result.Notes = append(r.result.Notes, fmt.Sprintf(format, args...))
}

// assume takes an object of another kind for applied, or with no content for deleted.
func (r *run) assume(ctx context.Context, document manifests.Document, content *unstructured.Unstructured) error {
	key := model.Key{GroupKind: document.GroupVersionKind().GroupKind(), Namespace: document.GetNamespace(), Name: document.GetName()}
	r.assumed[key] = content
	if _, isNamesake := catalog.Find(key.Kind); isNamesake && r.isUnserved(ctx, key.GroupKind) {
		r.cannotTell("what %s is, since the hub serves no such kind in %s. Tenure's %s is in %s",
			document.Subject(), document.GetAPIVersion(), key.Kind, v1alpha1.GroupVersion)
	}
	switch {
	case key.GroupKind == builtin.Namespace:
		return r.shiftNamespace(ctx, key.Name, content)
	case key.GroupKind == builtin.CRD && content != nil:
		return r.shiftDefinition(ctx, document)
	case key.GroupKind == builtin.CRD:
		return r.removeDefinition(ctx, document)
	case key.Namespace == "":
		key.Namespace = r.Namespace
		r.assumed[key] = content
	}
	return nil
}

// isUnserved is true for a kind that the hub lacks, and that no CRD in the plan brings.
func (r *run) isUnserved(ctx context.Context, kind schema.GroupKind) bool {
	_, err := clusterschema.Recall(ctx, r.hub, kind.WithVersion(""))
	return errors.Is(err, clusterschema.ErrNotServed) && r.shifts.definitions[v1alpha1.Hub][kind] == nil
}

// admit checks one of Tenure's resources, and puts it in the place of the live one.
func (r *run) admit(ctx context.Context, document manifests.Document) error {
	kind, _ := catalog.Find(document.GetKind()) // It has been sorted.
	object := kind.New()
	live := r.live.find(object, ctrlclient.ObjectKeyFromObject(&document))
	err := merge(ctx, kind, document, live, object, func() error { return r.rehearse(ctx, kind.Resource(), document) })
	if err != nil {
		return err
	}
	switch typed := object.(type) {
	case *v1alpha1.Blueprint:
		err = cmp.Or(r.checkBlueprint(ctx, typed), r.eachInstance(ctx, typed, r.choose))
	case *v1alpha1.MemberSource:
		err = r.importMembers(ctx, typed)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", document.Subject(), err)
	}
	r.replace(kind.Kind, live, object)
	if subject, isOwner := object.(owner.Object); isOwner {
		r.choose(kind.Kind, subject)
	}
	return nil
}

// replace notes how one of Tenure's resources changes. Either side may be nil.
func (r *run) replace(kind string, before, after ctrlclient.Object) {
	if r.describeSettings(kind, before, after); after != nil {
		r.state.put(after)
	} else {
		r.state.remove(before)
	}
	r.shifts.note(before, after)
}
