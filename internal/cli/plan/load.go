package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/render/variables"
	"github.com/tenure/tenure/internal/source/manifests"
)

// load puts the documents over the hub's own resources, and picks the owners to plan.
func (r *run) load(ctx context.Context, isHub bool, documents []manifests.Document) error {
	r.state, r.hub.Assumed = &snapshot{objects: map[reflect.Type]map[ctrlclient.ObjectKey]ctrlclient.Object{},
		indexes: map[index]ctrlclient.IndexerFunc{}}, map[model.Key]*unstructured.Unstructured{}
	if isHub {
		if err := r.readHub(ctx); err != nil {
			return err
		}
	}
	r.limitsBefore = map[string]map[string]string{}
	for _, tenant := range all[*v1alpha1.Tenant](r.state) {
		r.limitsBefore[tenant.Name] = r.limitsOf(ctx, tenant)
	}
	var own, others []manifests.Document
	for _, document := range documents {
		if name := document.GroupVersionKind(); name.Group != v1alpha1.Group {
			others = append(others, document)
			continue
		}
		kind, known := catalog.Find(document.GetKind())
		if !known || document.GroupVersionKind() != v1alpha1.GroupVersion.WithKind(kind.Kind) {
			return fmt.Errorf("%s: Tenure has no such kind in %s; kubectl api-resources --api-group %s lists them",
				document.Subject(), document.GetAPIVersion(), v1alpha1.Group)
		}
		if document.SetNamespace(cmp.Or(document.GetNamespace(), r.Namespace)); !kind.Namespaced {
			document.SetNamespace("")
		}
		if err := r.admit(ctx, kind, document, isHub); err != nil {
			return err
		}
		own = append(own, document)
	}
	for _, document := range others {
		of := r.blueprintOf(document)
		if of == nil {
			r.assume(document)
			continue
		}
		if err := r.admitInstance(ctx, of, document, isHub); err != nil {
			return err
		}
		own = append(own, document)
	}
	if len(own) == 0 {
		return errors.New(strings.Join(append([]string{"the files hold none of Tenure's kinds; for plain objects, use kubectl diff"}, r.result.Notes...), ". "))
	}
	if plain := len(documents) - len(own); plain > 0 {
		r.note("Objects of other kinds are not planned (the files have %d). Among them, namespaces, "+
			"named sources, values and chunks count as applied.", plain)
	}
	r.chooseUsers(own)
	r.describeRollouts()
	chooseSuccessors[*v1alpha1.Placement](r, "Placement")
	chooseSuccessors[*v1alpha1.Bundle](r, "Bundle")
	chooseSuccessors[*v1alpha1.TenantPlacement](r, "TenantPlacement")
	if r.Here && r.HubID != "" {
		r.note("With --here this cluster goes by the name hub and has no labels, and objects of a kind that the files no longer have are not found.")
	}
	return manifests.Distinct(own)
}

func (r *run) note(format string, args ...any) {
	r.result.Notes = append(r.result.Notes, fmt.Sprintf(format, args...))
}

func (r *run) readHub(ctx context.Context) error {
	var unreadable []string
	for _, kind := range catalog.All() {
		objects, err := stored.List(ctx, r.hub, kind.Plural, kind.New())
		if apierrors.IsForbidden(err) {
			unreadable = append(unreadable, kind.Plural)
		} else if ctrlclient.IgnoreNotFound(err) != nil {
			return err
		}
		for _, object := range objects {
			r.state.put(object)
		}
	}
	if len(unreadable) > 0 {
		r.note("You may not list %s, so the plan assumes that the hub has none.", strings.Join(unreadable, ", "))
	}
	return nil
}

func (r *run) assume(document manifests.Document) {
	key := model.Key{GroupKind: document.GroupVersionKind().GroupKind(), Namespace: document.GetNamespace(), Name: document.GetName()}
	r.hub.Assumed[key] = &document.Unstructured
	if key.Namespace == "" && key.GroupKind != builtin.Namespace {
		key.Namespace = r.Namespace
		r.hub.Assumed[key] = &document.Unstructured
	}
}

// admit checks one of Tenure's resources, and puts it in the place of the live one.
func (r *run) admit(ctx context.Context, kind catalog.Kind, document manifests.Document, isHub bool) error {
	object := kind.New()
	err := merge(ctx, kind, document, r.state.find(object, ctrlclient.ObjectKeyFromObject(&document)), object, func() error {
		if !isHub {
			return nil
		}
		return r.rehearse(ctx, kind.Resource(), document)
	})
	if err != nil {
		return err
	}
	if template, isBlueprint := object.(*v1alpha1.Blueprint); isBlueprint {
		if err := cmp.Or(r.checkBlueprint(ctx, template, isHub), r.chooseInstances(ctx, template)); err != nil {
			return fmt.Errorf("%s: %w", document.Subject(), err)
		}
	}
	if _, isSource := object.(*v1alpha1.MemberSource); isSource {
		r.note("%s is checked, but what it would add, relabel or take away is not planned.", document.Subject())
	}
	if subject, isOwner := object.(owner.Object); isOwner {
		r.choose(kind.Kind, subject)
	}
	r.state.put(object)
	return nil
}

// merge fills an empty object with what applying a document would store. Live may be nil.
func merge(ctx context.Context, kind catalog.Kind, document manifests.Document, live, into ctrlclient.Object, rehearse func() error) (err error) {
	var old map[string]any
	if live != nil {
		if old, err = runtime.DefaultUnstructuredConverter.ToUnstructured(live); err != nil {
			return err
		}
	}
	if err = variables.Admit(ctx, kind.Schema, document.Object, old); err == nil {
		err = rehearse()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", document.Subject(), err)
	}
	if live != nil {
		document.Object["status"] = old["status"]
		document.SetUID(live.GetUID())
		kept := labels.Merge(live.GetLabels(), document.GetLabels())
		for _, key := range droppedLabels(live, &document) {
			delete(kept, key)
		}
		document.SetLabels(kept)
		if stored.Unreadable(live) == "" {
			document.SetAnnotations(labels.Merge(live.GetAnnotations(), document.GetAnnotations()))
		}
	}
	// Any generation but 0 has a planner read the spec.
	document.SetGeneration(1)
	return document.Strictly(into)
}

// rehearse finds what admission has against the owner itself.
func (r *run) rehearse(ctx context.Context, resource schema.GroupVersionResource, document manifests.Document) error {
	_, err := r.hub.Dynamic.Resource(resource).Namespace(document.GetNamespace()).
		Apply(ctx, document.GetName(), &document.Unstructured, metav1.ApplyOptions{FieldManager: "kubectl", Force: true, DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsForbidden(err) && !client.LacksRights(err) {
		return err
	}
	return nil
}
