package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/operator/catalog"
)

// chooseFollowers adds the owners that are in no file and read something that the files change.
// It chooses too many rather than too few, since what one would do anyway is left out afterwards.
func (r *run) chooseFollowers(ctx context.Context) error {
	direct := sets.KeySet(r.subjects)
	consider := func(kind string, candidate owner.Object) {
		name := nameOf(kind, candidate)
		if direct.Has(name) {
			return
		}
		if clusters, isTouched := r.touches(r.withClass(ctx, candidate)); isTouched {
			r.choose(kind, candidate)
			r.followers[name] = clusters
			// A member that changes stage changes revision, and only the newest is planned.
			if staged := candidate.OwnerStatus().Rollout; staged != nil &&
				slices.ContainsFunc(staged.Stages, func(stage v1alpha1.StageStatus) bool { return stage.State != v1alpha1.StageDone }) {
				r.cannotTell("all that %s would do, since its clusters are at different points of a rollout", name)
			}
		}
	}
	s := r.shifts
	if len(s.members)+len(s.tenants)+len(s.namespaces)+len(s.definitions)+len(r.assumed) > 0 || s.offers {
		if err := r.eachOwner(ctx, consider); err != nil {
			return err
		}
		r.doubtUnseenFollowers()
	}
	chosen := sets.KeySet(r.subjects)
	r.chooseSuccessors()
	for name := range sets.KeySet(r.subjects).Difference(chosen) {
		r.followers[name] = nil
	}
	r.chooseKinds()
	return nil
}

func (r *run) eachOwner(ctx context.Context, visit func(kind string, found owner.Object)) error {
	for _, kind := range catalog.Owners() {
		for _, found := range slices.Collect(maps.Values(r.state.objects[reflect.TypeOf(kind.New())])) {
			visit(kind.Kind, found.(owner.Object))
		}
	}
	for _, offer := range all[*v1alpha1.Blueprint](r.state) {
		if err := r.eachInstance(ctx, offer, visit); err != nil {
			return err
		}
	}
	return nil
}

// withClass gives a Tenant what its class says, such as its clusters.
func (r *run) withClass(ctx context.Context, subject owner.Object) owner.Object {
	if tenant, isTenant := subject.(*v1alpha1.Tenant); isTenant {
		subject, _, _ = tenants.Resolve(ctx, r.state, tenant) // With an error, it has what was last in effect.
	}
	return subject
}

// touches returns the clusters on which the shifts may change what an owner does. Nil is all of them.
func (r *run) touches(candidate owner.Object) (clusters sets.Set[string], isTouched bool) {
	clusters, aims, text := sets.New[string](), aimsOf(candidate), r.state.textOf(candidate)
	for name, member := range r.shifts.members {
		if aims.Clusters != nil && aims.Clusters.Pick != nil {
			return nil, true
		} else if member.matches(aims.Clusters) || owner.Holders(candidate.OwnerStatus()).Has(name) {
			clusters.Insert(name)
		}
	}
	for _, tenant := range r.shifts.tenants {
		// An owner in a namespace goes where its tenant may. Any other has to say "tenant" to read one.
		isTenants := candidate.GetNamespace() != ""
		if isTenants && aims.Clusters != nil || !tenant.before.Equal(tenant.after) && (isTenants || strings.Contains(text, "tenant")) {
			return nil, true
		}
	}
	for key := range r.assumed {
		if key.GroupKind != builtin.Namespace && key.GroupKind != builtin.CRD && reads(candidate, text, key) {
			return nil, true
		}
	}
	for at, namespace := range r.shifts.namespaces {
		homes := []string{namespace.before.Labels[v1alpha1.TenantLabel], namespace.after.Labels[v1alpha1.TenantLabel]}
		_, isTenant := candidate.(*v1alpha1.Tenant)
		switch hasTenant := cmp.Or(homes...) != ""; {
		case at == place{v1alpha1.Hub, candidate.GetNamespace()}:
			return nil, true
		case namespace.matches(aims.Namespaces), hasTenant && aims.Tenants != nil, isTenant && slices.Contains(homes, candidate.GetName()),
			names(text, at.namespace):
			clusters.Insert(at.cluster)
		}
	}
	for cluster, defined := range r.shifts.definitions {
		for kind := range defined {
			if uses(candidate, text, kind) {
				clusters.Insert(cluster)
			}
		}
	}
	if _, isTenant := candidate.(*v1alpha1.Tenant); isTenant && r.shifts.offers {
		clusters.Insert(v1alpha1.Hub)
	}
	return clusters, clusters.Len() > 0
}

// textOf has all that an owner is made from: its spec, and its class's or Blueprint's.
func (s *snapshot) textOf(subject owner.Object) string {
	switch typed := subject.(type) {
	case *v1alpha1.Tenant:
		return specOf(typed) + specOf(s.find(&v1alpha1.TenantClass{}, ctrlclient.ObjectKey{Name: typed.Spec.ClassName}))
	case *v1alpha1.Topology:
		return specOf(typed) + specOf(s.find(&v1alpha1.Blueprint{}, ctrlclient.ObjectKey{Name: typed.Spec.Blueprint}))
	}
	return specOf(subject)
}

// specOf is JSON, or empty for nil.
func specOf(object ctrlclient.Object) string {
	if object == nil {
		return ""
	}
	encoded, _ := json.Marshal(reflect.ValueOf(object).Elem().FieldByName("Spec").Addr().Interface()) // API types always marshal.
	return string(encoded)
}

func names(text, name string) bool { return strings.Contains(text, strconv.Quote(name)) }

func reads(subject owner.Object, text string, key model.Key) bool {
	peer, copies := subject.(peers.Peer)
	return names(text, key.Name) || copies && slices.ContainsFunc(peer.Placed().Copy, func(source v1alpha1.Source) bool {
		return source.Kind == key.Kind && string(source.Namespace) == key.Namespace && source.Name == ""
	})
}

// uses also goes by the status, since the spec of a chart or a Bundle names no kind.
func uses(subject owner.Object, text string, kind schema.GroupKind) bool {
	status := subject.OwnerStatus()
	return names(text, kind.Kind) || slices.ContainsFunc(status.Problems, func(p v1alpha1.Problem) bool { return p.Kind == kind.Kind }) ||
		slices.ContainsFunc(status.Conditions, func(c metav1.Condition) bool { return strings.Contains(c.Message, kind.Kind) }) ||
		slices.ContainsFunc(status.Inventory, func(held v1alpha1.ClusterInventory) bool { return slices.Contains(held.Kinds, kind.String()) })
}

// chooseKinds takes for applied those of the new CRDs that some subject has objects of.
func (r *run) chooseKinds() {
	for cluster, defined := range r.shifts.definitions {
		for kind, definition := range defined {
			for _, subject := range r.subjects {
				if !r.shifts.planned.Has(kind.Kind) && !uses(subject, r.state.textOf(subject), kind) {
					continue
				}
				if r.kinds[cluster] == nil {
					r.kinds[cluster] = definitions{}
				}
				r.kinds[cluster][kind] = definition
				break
			}
		}
	}
}

// leaveOutWhatIsSoAnyway plans the followers again without the files, and keeps only what differs.
func (r *run) leaveOutWhatIsSoAnyway(ctx context.Context) error {
	without := r.newRun()
	for _, o := range r.outcomes {
		if clusters, follows := r.followers[o.name]; follows && len(o.changes) > 0 {
			without.subjects[o.name], without.followers[o.name] = r.subjects[o.name].DeepCopyObject().(owner.Object), clusters
		}
	}
	if len(without.subjects) == 0 {
		return nil
	}
	without.chooseSuccessors()
	if err := without.execute(ctx); err != nil {
		return err
	}
	anyway := sets.New[string]()
	for _, o := range without.outcomes {
		for _, change := range o.changes {
			// What could not be read might have differed.
			if !change.isUnread() {
				anyway.Insert(model.Digest(nil, change))
			}
		}
	}
	for i, o := range r.outcomes {
		if _, follows := r.followers[o.name]; follows {
			r.outcomes[i].changes = slices.DeleteFunc(o.changes, func(change Change) bool { return anyway.Has(model.Digest(nil, change)) })
		}
	}
	return nil
}
