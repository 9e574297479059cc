package blueprints

import (
	"context"
	"reflect"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/builtin"
)

const aggregateTo = "rbac.authorization.k8s.io/aggregate-to-"

func rolesOf(api *v1alpha1.BlueprintAPI) []*rbacv1.ClusterRole {
	resource, reading := ResourceOf(api), []string{"get", "list", "watch"}
	role := func(name string, marks map[string]string, verbs ...string) *rbacv1.ClusterRole {
		return &rbacv1.ClusterRole{
			ObjectMeta: metav1.ObjectMeta{Name: "tenure:api:" + resource.GroupResource().String() + ":" + name, Labels: marks},
			Rules:      []rbacv1.PolicyRule{{APIGroups: []string{api.Group}, Resources: []string{resource.Resource}, Verbs: verbs}},
		}
	}
	return []*rbacv1.ClusterRole{
		role("view", map[string]string{aggregateTo + "view": "true"}, reading...),
		role("edit", map[string]string{aggregateTo + "edit": "true", aggregateTo + "admin": "true"},
			append(reading, "create", "update", "patch", "delete", "deletecollection")...),
	}
}

// grant adds a kind to the namespace roles. The roles last as long as its CRD, so its objects can always be deleted.
func grant(ctx context.Context, hub *client.Connection, api *v1alpha1.BlueprintAPI, of *apiextensionsv1.CustomResourceDefinition) error {
	roles := hub.Typed.RbacV1().ClusterRoles()
	parent := metav1.OwnerReference{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: builtin.CRD.Kind, Name: of.Name, UID: of.UID}
	for _, role := range rolesOf(api) {
		role.OwnerReferences = []metav1.OwnerReference{parent}
		live, err := roles.Get(ctx, role.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			_, err = roles.Create(ctx, role, metav1.CreateOptions{FieldManager: fieldManager})
		case err != nil:
		case !reflect.DeepEqual(live.Rules, role.Rules), !reflect.DeepEqual(live.OwnerReferences, role.OwnerReferences),
			!labels.SelectorFromSet(role.Labels).Matches(labels.Set(live.Labels)):
			live.Rules, live.OwnerReferences, live.Labels = role.Rules, role.OwnerReferences, labels.Merge(live.Labels, role.Labels)
			_, err = roles.Update(ctx, live, metav1.UpdateOptions{FieldManager: fieldManager})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// followRoles has a Blueprint checked again when someone changes one of its roles.
func (r *reconciler) followRoles(c *checker, subject *v1alpha1.Blueprint) {
	var interests []cache.Interest
	if subject.Spec.API != nil {
		for _, role := range rolesOf(subject.Spec.API) {
			interests = append(interests, cache.Interest{Kind: rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), Name: role.Name})
		}
	}
	r.host.Hub.Cache.Follow(c.charts.Owner, "roles", interests, func() { r.disturb(subject.Name) })
}
