package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/render/placement"
)

// cannotTell takes the end of the sentence "It cannot tell".
func (r *run) cannotTell(format string, args ...any) {
	if what := "It cannot tell " + words.Sentence(fmt.Sprintf(format, args...)); !slices.Contains(r.result.Unknown, what) {
		r.result.Unknown = append(r.result.Unknown, what)
	}
}

// readByName gets what a tenant's owner may get and may not list: their Tenants, and the Blueprints that are offered to them.
func (q *request) readByName(ctx context.Context) {
	get := func(kind, resource, name string, into ctrlclient.Object) bool {
		found := q.unreadable.Has(kind) && name != "" && stored.Get(ctx, q.hub, resource, ctrlclient.ObjectKey{Name: name}, into) == nil
		if found {
			q.live.put(into)
		}
		return found
	}
	for _, name := range q.within {
		namespace, err := q.hub.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
		// One that spells out a Secret is hidden from its owners. That they have rights here shows that it exists.
		if tenant := v1alpha1.TenantOf(name, namespace.Labels); err == nil && tenant != "" && q.unreadable.Has("Tenant") &&
			q.live.find(&v1alpha1.Tenant{}, ctrlclient.ObjectKey{Name: tenant}) == nil && !get("Tenant", "tenants", tenant, &v1alpha1.Tenant{}) {
			q.live.put(&v1alpha1.Tenant{ObjectMeta: metav1.ObjectMeta{Name: tenant}})
		}
	}
	for _, name := range q.offered {
		get("Blueprint", "blueprints", name, &v1alpha1.Blueprint{})
	}
}

// doubtUnseenFollowers is for a change to something that owners read, when some of them cannot be listed.
func (r *run) doubtUnseenFollowers() {
	var kinds []string
	for _, kind := range catalog.Owners() {
		if r.unreadable.Has(kind.Kind) {
			kinds = append(kinds, kind.Plural)
		}
	}
	if len(kinds) > 0 {
		r.cannotTell("whether other owners follow this change, since you may not list %s", strings.Join(kinds, ", "))
	}
}

// leaveOutWhatCannotBeTold takes out each subject of which a plan would say what is false, for want of rights.
func (r *run) leaveOutWhatCannotBeTold() {
	if r.Cluster != "" && r.Cluster != v1alpha1.Hub && r.unreadable.Has("MemberCluster") {
		r.cannotTell("what would happen on %s, since you may not list members", r.Cluster)
	}
	for _, name := range r.names() {
		subject := r.subjects[name]
		selection, _ := partsOf(subject)
		if cause := r.whyUntold(name, subject); cause != "" {
			r.cannotTell("what %s would do, since %s", name, cause)
			delete(r.subjects, name)
			continue
		}
		if _, follows := r.followers[name]; r.unreadable.Has(name.Kind) && !follows {
			r.cannotTell("what %s has of kinds or on clusters that the files no longer name, since you may not list its kind", name)
		}
		if r.lacksSecrets && hasCharts(r.state.textOf(subject)) {
			r.note("The records of the charts of %s are Secrets, so they are rendered as if for the first time. "+
				"Hooks and generated values may differ, and old values are hidden.", name)
		}
		if r.WithoutSecrets && uses(subject, r.state.textOf(subject), builtin.Secret) {
			r.cannotTell("what %s would do to Secrets", name)
		}
		if asked := *selection; asked != nil && r.unreadable.Has("MemberCluster") {
			r.cannotTell("what %s would do on members, since you may not list them", name)
			*selection = &v1alpha1.Selection{Names: slices.DeleteFunc(slices.Clone(asked.Names), func(n v1alpha1.DNSLabel) bool { return n != v1alpha1.Hub })}
		}
	}
}

func (r *run) whyUntold(name marks.Owner, subject owner.Object) string {
	text, tenants := r.state.textOf(subject), all[*v1alpha1.Tenant](r.state)
	switch typed := subject.(type) {
	case *v1alpha1.VirtualCluster:
		if r.unreadable.Has("ClusterVersion") || r.lacksSecrets {
			return "that takes its ClusterVersion and its keys"
		}
	case *v1alpha1.Topology:
		if r.unreadable.Has("Blueprint") && r.state.find(&v1alpha1.Blueprint{}, ctrlclient.ObjectKey{Name: typed.Spec.Blueprint}) == nil {
			return "you may not read the Blueprint " + typed.Spec.Blueprint + ", if there is one"
		}
	case *v1alpha1.Tenant:
		if r.unreadable.Has("TenantClass") && typed.Spec.ClassName != "" && text == specOf(typed) {
			return "you may not list TenantClasses"
		}
	}
	isHidden := slices.ContainsFunc(tenants, func(tenant *v1alpha1.Tenant) bool { return tenant.Generation == 0 })
	switch {
	case r.unreadable.Has("Tenant") && (name.Namespace != "" && r.within == nil || aimsOf(subject).Tenants != nil):
		return "you may not list Tenants"
	case isHidden && (strings.Contains(text, "tenant.labels") || strings.Contains(text, "tenant.annotations")):
		return "it reads its Tenant, which you may not"
	case r.WithoutSecrets && readsSecrets(subject, text):
		return "it reads Secrets"
	}
	return ""
}

func readsSecrets(subject owner.Object, text string) bool {
	switch typed := subject.(type) {
	case *v1alpha1.Tenant:
		return false
	case *v1alpha1.Bundle:
		source := typed.Spec.Source
		return source.Chunks != nil && source.Chunks.Secret || source.OCI != nil && source.OCI.PullSecret != ""
	case peers.Peer:
		_, text, _ = strings.Cut(text, chartsField)
	}
	return names(text, builtin.Secret.Kind) || names(text, "secretRef") || strings.Contains(text, `"secret":true`)
}

const chartsField = `"charts":[`

func hasCharts(text string) bool { return strings.Contains(text, chartsField) }

// hideFormerValues is for live objects that a chart may have given secret values, when its record cannot say which those are.
func (r *run) hideFormerValues(name marks.Owner, changes []model.Change) {
	if !r.lacksSecrets {
		return
	}
	subject := r.subjects[name]
	former := subject
	if live, exists := r.live.find(subject, ctrlclient.ObjectKeyFromObject(subject)).(owner.Object); exists && !name.IsInstance() {
		former = live
	}
	if hasCharts(r.live.textOf(former)+r.state.textOf(subject)) || placement.HasReleases(former.OwnerStatus()) {
		for i := range changes {
			changes[i].Diffs = model.HideLive(changes[i].Diffs)
		}
	}
}

// isGuesswork is true for a change to a Secret, or a hook, that may only seem to be one.
func (r *run) isGuesswork(name marks.Owner, change model.Change) bool {
	switch {
	case change.Verb == model.Run && r.WithoutSecrets:
		r.cannotTell("which hooks of %s would run", name)
		return true
	case change.Kind != builtin.Secret.Kind || change.APIVersion != "v1" || change.Reason == v1alpha1.ReasonInvalid:
		return false
	case r.WithoutSecrets:
		r.cannotTell("what %s would do to Secrets", name)
		return true
	}
	// Its mark is a hash under the hub's key.
	return r.lacksSecrets && change.Verb == model.Update && len(change.Diffs) == 0
}
