package release

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/apply"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/render/placement"
)

// install brings a wanted release to its newest result: render, store, first hooks, place, last hooks.
func (t *turn) install(ctx context.Context, r *release, want *placement.Release) error {
	if err := within(ctx, func(ctx context.Context) error { return t.claim(ctx, r, want) }); err != nil {
		return err
	}
	unrendered := t.render(ctx, r, want)
	if !t.writes(r) {
		t.foreseeInstall(r)
		return unrendered
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// What is placed needs its namespace, also when its successor cannot be rendered.
	if unrendered != nil {
		return cmp.Or(unrendered, t.makeNamespace(ctx, r))
	}
	if err := t.store(ctx, r, want); err != nil {
		return err
	}
	if err := t.makeNamespace(ctx, r); err != nil {
		return err
	}
	if err := t.promote(ctx, r); err != nil {
		return err
	}
	return t.finish(ctx, r)
}

// claim takes over the record of an owner that this one replaces, or of a Placement that is gone.
func (t *turn) claim(ctx context.Context, r *release, want *placement.Release) error {
	if r.isRecorded() && r.Owner != t.name && !slices.Contains(t.order.Succession.Replaces, r.Owner) {
		// A record holds generated passwords, so it never passes to or from a tenant's owner.
		if r.Owner.Namespace != "" || t.name.Namespace != "" {
			r.isCurrent = false
			return model.Faultf(v1alpha1.ReasonOwnedByAnother, "%s has a release of that name. Give one of the two another name", r.Owner)
		}
		_, err := t.Hub.Metadata.Resource(v1alpha1.GroupVersion.WithResource("placements")).Get(ctx, r.Owner.Name, metav1.GetOptions{})
		if !client.IsAbsent(err, r.Owner.Name) {
			r.isCurrent = false
			return cmp.Or[error](err, model.Faultf(v1alpha1.ReasonOwnedByAnother,
				"%s has a release of that name. To move it here, name that owner in spec.replaces", r.Owner))
		}
	}
	change := func(s *state) {
		s.Owner, s.Namespace, s.Name, s.PerNamespace = t.name, r.name.Namespace, r.name.Name, want.PerNamespace
		// It is wanted again, and some of it may have gone.
		if s.IsDeleting || s.Run.Event == chart.PreDelete {
			s.IsDeleting, s.Run = false, hookRun{}
		}
	}
	changed := r.state
	change(&changed)
	r.record.Labels = labels.Merge(r.record.Labels, t.recordLabels())
	switch {
	case !r.isRecorded():
		r.state = changed
	case changed != r.state && t.mayWrite():
		return r.update(ctx, change)
	}
	return nil
}

// store makes the draft the next version.
func (t *turn) store(ctx context.Context, r *release, want *placement.Release) error {
	d := r.draft
	if d == nil {
		// The spec has gone back to what is placed.
		if r.Next.ID != "" && r.Next.Inputs != inputsOf(want) {
			return r.update(ctx, func(s *state) { s.Next, s.Run = version{}, hookRun{} })
		}
		return nil
	}
	// The record comes first, so that no result is ever stored that nothing leads to.
	if !r.isRecorded() {
		if err := r.update(ctx, func(*state) {}); err != nil {
			return err
		}
	}
	content, err := json.Marshal(d.result)
	if err != nil {
		return err
	}
	if err := r.store().Save(ctx, d.ID, content); err != nil {
		return err
	}
	r.results[d.ID], r.draft = d.result, nil
	return r.update(ctx, func(s *state) {
		// A cluster that was built again gets nothing before the install hooks.
		if s.ClusterID != d.clusterID {
			*s = state{Owner: s.Owner, Namespace: s.Namespace, Name: s.Name, PerNamespace: s.PerNamespace}
		}
		if d.helm != nil {
			s.IsInstalled, s.RetiresHelm, s.HelmHooks = true, true, d.helm.hookNames()
		}
		if d.helm != nil || d.findsObjects {
			s.IsAdopted, s.IsAdopting = true, true
		}
		if s.Next, s.ClusterID = d.version, d.clusterID; !d.isRefit {
			s.Run = hookRun{}
		}
	})
}

// makeNamespace leaves one to the engine if the owner declares it.
func (t *turn) makeNamespace(ctx context.Context, r *release) error {
	if !t.lacksNamespace(r) || !t.Schedule.MayChange(t.name) {
		return nil
	}
	_, err := t.Connection.Typed.CoreV1().Namespaces().Create(ctx, newNamespace(r), metav1.CreateOptions{FieldManager: fieldManager})
	if err = ctrlclient.IgnoreAlreadyExists(err); err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("cannot make its namespace: %w", err)
	}
	return nil
}

// newNamespace has the label that Helm gives one.
func newNamespace(r *release) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.name.Namespace, Labels: map[string]string{"name": r.name.Namespace}}}
}

func (t *turn) lacksNamespace(r *release) bool {
	_, exists := t.site.Namespaces[r.name.Namespace]
	result := cmp.Or(r.next(), r.placed())
	if r.draft != nil {
		result = r.draft.result
	}
	return !exists && result != nil && !r.PerNamespace && !t.order.source.PlacesNamespace(r.name.Namespace) &&
		!slices.ContainsFunc(result.Objects, func(object chart.Object) bool {
			return object.Key().GroupKind == builtin.Namespace && object.Name == r.name.Namespace
		})
}

// promote gives the engine the next version once its first hooks have run.
func (t *turn) promote(ctx context.Context, r *release) error {
	next := r.next()
	if next == nil {
		return nil
	}
	if len(t.unrecorded(kindsOf(next.Objects))) > 0 || t.lacksNamespace(r) {
		return &waitError{what: fmt.Sprintf("the release %s to begin", r.name)}
	}
	if hooks := t.hooksAt(r, next, r.Next.Before); len(hooks) > 0 {
		first := those(next.Objects, comesFirst)
		if standing := t.standing(r, r.showing(true), first); len(first) > 0 && (!standing.Settled || standing.Synced < standing.Left) {
			return &waitError{what: fmt.Sprintf("the CRDs of the release %s, which come before its %s hooks", r.name, r.Next.Before)}
		}
		if err := t.runHooks(ctx, r, next, r.Next.Before); err != nil {
			return err
		}
	}
	if placed := r.placed(); placed != nil {
		r.formerHidden = placed.Hidden
	}
	return r.update(ctx, func(s *state) {
		if s.Run.Event != s.Next.After {
			s.Run = hookRun{}
		}
		s.Placed, s.Next = s.Next, version{}
		s.Placed.Before = ""
	})
}

// finish does what waits for the objects to be in sync. As in Helm without --wait, they need not be healthy.
func (t *turn) finish(ctx context.Context, r *release) error {
	placed := r.placed()
	if placed == nil || r.Placed.After == "" && !r.IsAdopting {
		return nil
	}
	standing := t.standing(r, r.showing(false), placed.Objects)
	isInSync := standing.Settled && standing.Synced == standing.Left
	if !isInSync && r.Run.Event == "" && (r.RetiresHelm || len(t.hooksAt(r, placed, r.Placed.After)) > 0) {
		return &waitError{what: fmt.Sprintf("the objects of the release %s to be in sync", r.name)}
	}
	if r.IsAdopting && isInSync {
		if err := t.retireHelm(ctx, r); err != nil {
			return err
		}
		if err := r.update(ctx, func(s *state) { s.IsAdopting, s.RetiresHelm = false, false }); err != nil {
			return err
		}
	}
	if r.Placed.After == "" {
		return nil
	}
	if err := t.runHooks(ctx, r, placed, r.Placed.After); err != nil {
		return err
	}
	return r.update(ctx, func(s *state) { s.Placed.After, s.IsInstalled, s.Run = "", true, hookRun{} })
}

func (t *turn) foreseeInstall(r *release) {
	coming, result, retires := r.Placed, r.placed(), r.RetiresHelm
	if r.draft != nil {
		coming, result, retires = r.draft.version, r.draft.result, retires || r.draft.helm != nil
	} else if r.next() != nil {
		coming, result = r.Next, r.next()
	}
	if !t.IsPreview || result == nil || t.order.Suspended || t.policy(r).Mode != v1alpha1.ModeEnforce {
		return
	}
	if r.makesNamespace = r.makesNamespace || t.lacksNamespace(r); r.makesNamespace {
		apply.AssumeNamespace(t.Schedule, newNamespace(r), model.Target{})
		t.foresee(model.Create, model.Key{GroupKind: builtin.Namespace, Name: r.name.Namespace}, "v1", "")
	}
	t.foreseeHooks(r, result, coming.Before, coming.After)
	if retires {
		t.foresee(model.Update, model.Key{GroupKind: builtin.Secret, Namespace: r.name.Namespace, Name: "sh.helm.release.v1." + r.name.Name + ".v*"}, "v1",
			"Helm's record is retired once every object is adopted.")
	}
}
