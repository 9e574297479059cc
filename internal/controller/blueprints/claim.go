package blueprints

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render/blueprint"
	"github.com/tenure/tenure/internal/render/variables"
)

var (
	apiServices = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}
	// closedDomains are closed with all that is under them, whether or not the hub has them yet.
	closedDomains = []string{v1alpha1.Group, "k8s.io", "x-k8s.io", "kubernetes.io"}
)

func refusal(format string, args ...any) *model.Fault {
	return invalid(fmt.Errorf("api: "+format, args...))
}

// checkClaim refuses a kind or group that something else has, and the loss of a kind that still has objects.
func checkClaim(ctx context.Context, hub *client.Connection, subject *v1alpha1.Blueprint) *model.Fault {
	all, err := hub.Metadata.Resource(builtin.CRDResource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return unreadable("the CRDs", err)
	}
	api, wanted, isClaimed := subject.Spec.API, "", false
	if api != nil {
		wanted = ResourceOf(api).GroupResource().String()
	}
	for _, other := range all.Items {
		switch {
		case blueprintOf(&other) != subject.Name:
		case other.Name == wanted && other.Labels[v1alpha1.APILabel] == api.Kind:
			isClaimed = true
		default:
			if fault := checkEmpty(ctx, hub, other.Name); fault != nil {
				return fault
			}
		}
	}
	if api == nil || isClaimed {
		return nil
	}
	if fault := checkGroup(ctx, hub, api.Group); fault != nil {
		return fault
	}
	for _, other := range all.Items {
		if fault := checkNeighbour(ctx, hub, subject, &other); fault != nil {
			return fault
		}
	}
	return nil
}

// blueprintOf is empty for a CRD that no Blueprint has made.
func blueprintOf(definition metav1.Object) string {
	if definition.GetLabels()[v1alpha1.APILabel] == "" {
		return ""
	}
	return definition.GetAnnotations()[v1alpha1.BlueprintAnnotation]
}

// checkNeighbour lets a Blueprint take over only the CRD of one that is gone, or that has given it up.
func checkNeighbour(ctx context.Context, hub *client.Connection, subject *v1alpha1.Blueprint, other metav1.Object) *model.Fault {
	api, holder := subject.Spec.API, blueprintOf(other)
	plural, group, _ := strings.Cut(other.GetName(), ".")
	kind := other.GetLabels()[v1alpha1.APILabel]
	hasPlural := plural == ResourceOf(api).Resource
	switch {
	case group != api.Group:
		return nil
	case holder == "":
		return refusal("the group %s is taken: it has the CRD %s, which no Blueprint made", group, other.GetName())
	case !hasPlural && !strings.EqualFold(kind, api.Kind):
		return nil
	case !hasPlural || kind != api.Kind:
		return refusal("the CRD %s of the Blueprint %s has that kind or plural", other.GetName(), holder)
	}
	earlier := &v1alpha1.Blueprint{}
	if err := stored.Get(ctx, hub, "blueprints", ctrlclient.ObjectKey{Name: holder}, earlier); ctrlclient.IgnoreNotFound(err) != nil {
		return unreadable("the Blueprint "+holder, err)
	}
	if earlier.Status.Kind == api.GroupKind().String() || earlier.Spec.API != nil && earlier.Spec.API.GroupKind() == api.GroupKind() {
		return refusal("the Blueprint %s has the kind %s", holder, api.GroupKind())
	}
	return nil
}

func checkGroup(ctx context.Context, hub *client.Connection, group string) *model.Fault {
	if slices.ContainsFunc(closedDomains, func(domain string) bool { return strings.HasSuffix("."+group, "."+domain) }) {
		return refusal("the group %s belongs to Kubernetes or to Tenure; use a domain of your own", group)
	}
	// The server keeps one with this label for each group that only CRDs serve.
	others, err := hub.Metadata.Resource(apiServices).List(ctx, metav1.ListOptions{LabelSelector: "kube-aggregator.kubernetes.io/automanaged!=true"})
	if err != nil {
		return unreadable("the APIServices", err)
	}
	for _, service := range others.Items {
		if _, served, _ := strings.Cut(service.Name, "."); served == group {
			return refusal("the group %s is taken: it has the APIService %s", group, service.Name)
		}
	}
	return nil
}

func resourceIn(definition *apiextensionsv1.CustomResourceDefinition) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: definition.Spec.Group, Version: definition.Spec.Versions[0].Name, Resource: definition.Spec.Names.Plural}
}

func listInstances(ctx context.Context, hub *client.Connection, resource schema.GroupVersionResource) ([]*v1alpha1.Topology, error) {
	instances, err := stored.List(ctx, hub, stored.NameOf(resource), &v1alpha1.Topology{})
	return instances, ctrlclient.IgnoreNotFound(err)
}

func checkEmpty(ctx context.Context, hub *client.Connection, name string) *model.Fault {
	definition, err := readDefinition(ctx, hub, name)
	var instances []*v1alpha1.Topology
	if definition != nil {
		instances, err = listInstances(ctx, hub, resourceIn(definition))
	}
	if err != nil {
		return unreadable("the objects of "+name, err)
	}
	var names []string
	for _, instance := range instances {
		names = append(names, instance.Namespace+"/"+instance.Name)
	}
	if len(names) > 0 {
		return refusal("the kind %s cannot be changed or dropped while it has objects: %s", definition.Spec.Names.Kind, firstNames(names))
	}
	return nil
}

// checkStored refuses a schema that stored objects would fail, or lose a field to.
func checkStored(ctx context.Context, hub *client.Connection, live *apiextensionsv1.CustomResourceDefinition,
	compiled *blueprint.Blueprint, isPaced bool) *model.Fault {
	instances, err := listInstances(ctx, hub, resourceIn(live))
	if err != nil {
		return unreadable("the objects of "+live.Name, err)
	}
	written, _ := json.Marshal(specSchema(live)) // It came from JSON.
	earlier, err := variables.Compile(&apiextensionsv1.JSON{Raw: written})
	// Someone has edited the CRD. Without its defaults, more counts as lost.
	if err != nil {
		earlier = compiled.Variables()
	}
	var names []string
	var cause error
	for _, instance := range instances {
		if err := compiled.Variables().Succeeds(ctx, earlier, instance.Spec.Variables, isPaced); err != nil {
			names, cause = append(names, instance.Namespace+"/"+instance.Name), cmp.Or(cause, err)
		}
	}
	if cause != nil {
		return invalid(fmt.Errorf("variables: the new schema does not fit these objects of the kind %s, so the edit is not used: %s. The first: %w",
			live.Spec.Names.Kind, firstNames(names), cause))
	}
	return nil
}
