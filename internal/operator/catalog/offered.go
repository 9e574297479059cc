package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
)

// Offered returns the Blueprints' own kinds, in order of name. They have no Schema. Anyone may ask.
func Offered(ctx context.Context, hub *client.Connection) (kinds []Kind, _ error) {
	// Only an aggregated server's group can fail by itself.
	_, served, err := hub.Typed.Discovery().ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("cannot ask %s for its kinds: %w", hub.Config.Host, err)
	}
	for _, list := range served {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // A server's are sound.
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Categories, v1alpha1.APICategory) {
				names := apiextensionsv1.CustomResourceDefinitionNames{Kind: resource.Kind, Plural: resource.Name, Singular: resource.SingularName}
				kinds = append(kinds, Kind{GroupVersion: version, CustomResourceDefinitionNames: names, Namespaced: true})
			}
		}
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return strings.Compare(a.OwnerKind(), b.OwnerKind()) })
	return kinds, nil
}

// OwnersOn returns every kind that places objects from a hub.
func OwnersOn(ctx context.Context, hub *client.Connection) ([]Kind, error) {
	offered, err := Offered(ctx, hub)
	return append(Owners(), offered...), err
}

// IsCalled takes the singular or the plural, with or without the group.
func (k Kind) IsCalled(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), "."+k.Group)
	return name == k.Singular || name == k.Plural || slices.Contains(k.ShortNames, name)
}
