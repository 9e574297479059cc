package tenant

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	tenancy "github.com/tenure/tenure/internal/render/tenant"
)

func readOffers(ctx context.Context, reader ctrlclient.Reader) (offers []tenancy.Offer, _ error) {
	var blueprints v1alpha1.BlueprintList
	err := reader.List(ctx, &blueprints, ctrlclient.UnsafeDisableDeepCopy)
	for _, blueprint := range blueprints.Items {
		isSecret := slices.ContainsFunc(blueprint.Spec.Resources, func(r v1alpha1.Resource) bool { return tenancy.SpellsOutASecret(r.Template) })
		isSecret = isSecret || slices.ContainsFunc(blueprint.Spec.Charts, func(c v1alpha1.BlueprintChart) bool { return tenancy.ValuesHoldASecret(c.Values) })
		if stored.Fault(&blueprint) == nil && !isSecret {
			offers = append(offers, tenancy.Offer{Name: blueprint.Name, Namespaces: blueprint.Spec.NamespaceSelector})
		}
	}
	slices.SortFunc(offers, func(a, b tenancy.Offer) int { return strings.Compare(a.Name, b.Name) })
	return offers, err
}

// watchOffers has every Tenant planned again when a Blueprint comes, goes or is edited.
func watchOffers(b *builder.Builder, reader ctrlclient.Reader) {
	b.Watches(&v1alpha1.Blueprint{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ ctrlclient.Object) (requests []reconcile.Request) {
		var all v1alpha1.TenantList
		_ = reader.List(ctx, &all, ctrlclient.UnsafeDisableDeepCopy) // It fails only when Tenure is stopping.
		for _, tenant := range all.Items {
			requests = append(requests, reconcile.Request{NamespacedName: ctrlclient.ObjectKey{Name: tenant.Name}})
		}
		return requests
	}), builder.WithPredicates(predicate.GenerationChangedPredicate{}))
}
