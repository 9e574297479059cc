package blueprints

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render/blueprint"
)

// fieldManager is not the engine's: no owner has the CRD, so nothing can ever prune it.
const fieldManager = "tenure-blueprint"

// ResourceOf addresses the objects of a Blueprint's own kind.
func ResourceOf(api *v1alpha1.BlueprintAPI) schema.GroupVersionResource {
	return schema.GroupVersionResource{
		Group: api.Group, Version: cmp.Or(api.Version, "v1alpha1"), Resource: cmp.Or(string(api.Plural), flect.Pluralize(strings.ToLower(api.Kind))),
	}
}

// definition is the CRD of a Blueprint's own kind. Live is nil if the hub has none, and wanted if it has just this.
type definition struct {
	api          *v1alpha1.BlueprintAPI
	wanted, live *apiextensionsv1.CustomResourceDefinition
}

// prepareDefinition returns nil for a Blueprint that has no kind. It writes nothing.
func prepareDefinition(ctx context.Context, hub *client.Connection, subject *v1alpha1.Blueprint, compiled *blueprint.Blueprint) (*definition, *model.Fault) {
	if subject.Spec.API == nil && subject.Status.Kind == "" {
		return nil, nil
	}
	if fault := checkClaim(ctx, hub, subject); fault != nil || subject.Spec.API == nil {
		return nil, fault
	}
	topologies, err := readDefinition(ctx, hub, "topologies."+v1alpha1.Group)
	if topologies == nil {
		return nil, unreadable("the CRD of Topologies", cmp.Or(err, errors.New("it is missing")))
	}
	d := &definition{api: subject.Spec.API, wanted: define(ctx, subject, compiled, topologies.Spec.Versions[0])}
	if d.live, err = readDefinition(ctx, hub, d.wanted.Name); err != nil {
		return nil, unreadable("the CRD "+d.wanted.Name, err)
	}
	if d.live != nil && d.live.DeletionTimestamp != nil {
		return nil, model.Faultf(v1alpha1.ReasonMissing, "The CRD %s is being deleted, and is made again once it is gone.", d.live.Name)
	}
	stored, fault := d.send(ctx, hub, metav1.DryRunAll)
	switch {
	case fault != nil, d.live == nil:
	case !equality.Semantic.DeepEqual(specSchema(stored), specSchema(d.live)):
		fault = checkStored(ctx, hub, d.live, compiled, subject.Spec.Rollout != nil)
	case equality.Semantic.DeepEqual(stored.Spec, d.live.Spec) && maps.Equal(stored.Annotations, d.live.Annotations):
		d.wanted = nil
	}
	return d, fault
}

// readDefinition returns nil for one that does not exist.
func readDefinition(ctx context.Context, hub *client.Connection, name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	live := &apiextensionsv1.CustomResourceDefinition{}
	if err := hub.Read(ctx, builtin.CRDResource, "", name, live); err != nil {
		return nil, ctrlclient.IgnoreNotFound(err)
	}
	return live, nil
}

func specSchema(of *apiextensionsv1.CustomResourceDefinition) apiextensionsv1.JSONSchemaProps {
	return of.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
}

// define makes a kind like Topology, with the variables as its spec.
func define(ctx context.Context, subject *v1alpha1.Blueprint, compiled *blueprint.Blueprint,
	version apiextensionsv1.CustomResourceDefinitionVersion) *apiextensionsv1.CustomResourceDefinition {
	api, resource, root := subject.Spec.API, ResourceOf(subject.Spec.API), version.Schema.OpenAPIV3Schema
	spec := apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
	if subject.Spec.Variables != nil {
		_ = json.Unmarshal(subject.Spec.Variables.Raw, &spec) // It has been compiled.
	}
	reserved := map[string]apiextensionsv1.JSONSchemaProps{}
	for _, name := range v1alpha1.ReservedVariables {
		reserved[name] = root.Properties["spec"].Properties[name]
	}
	maps.Copy(reserved, spec.Properties)
	if _, err := compiled.Variables().Resolve(ctx, nil); err == nil {
		spec.Default, root.Required = &apiextensionsv1.JSON{Raw: []byte("{}")}, nil
	}
	spec.Properties = reserved
	root.Properties["spec"], root.Description = spec, cmp.Or(spec.Description, api.Kind+" is one use of the Blueprint "+subject.Name+".")
	version.Name = resource.Version
	version.AdditionalPrinterColumns = slices.DeleteFunc(version.AdditionalPrinterColumns, func(column apiextensionsv1.CustomResourceColumnDefinition) bool {
		return strings.HasPrefix(column.JSONPath, ".spec")
	})
	return &apiextensionsv1.CustomResourceDefinition{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: builtin.CRD.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Name: resource.GroupResource().String(), Labels: map[string]string{v1alpha1.APILabel: api.Kind},
			Annotations: map[string]string{v1alpha1.BlueprintAnnotation: subject.Name},
		},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: api.Group, Scope: apiextensionsv1.NamespaceScoped, Versions: []apiextensionsv1.CustomResourceDefinitionVersion{version},
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind: api.Kind, Plural: resource.Resource, Categories: []string{"tenure", v1alpha1.APICategory},
			},
		},
	}
}

// send never writes over a CRD that has appeared or changed since it was checked.
func (d *definition) send(ctx context.Context, hub *client.Connection, dryRun ...string) (*apiextensionsv1.CustomResourceDefinition, *model.Fault) {
	if d.wanted.ResourceVersion = client.CreateOnly; d.live != nil {
		d.wanted.ResourceVersion = d.live.ResourceVersion
	}
	body, err := json.Marshal(d.wanted)
	stored := &apiextensionsv1.CustomResourceDefinition{}
	if err == nil {
		var reply *unstructured.Unstructured
		reply, err = hub.Dynamic.Resource(builtin.CRDResource).Patch(ctx, d.wanted.Name, types.ApplyPatchType, body,
			metav1.PatchOptions{FieldManager: fieldManager, Force: new(true), DryRun: dryRun})
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(reply.Object, stored)
		}
	}
	switch {
	case apierrors.IsInvalid(err):
		cause := schemaPlace.ReplaceAllString(err.Error(), "variables")
		return nil, invalid(fmt.Errorf("api: the server refuses the kind: %s", cause))
	case err != nil:
		return nil, model.Faultf(client.ReasonFor(err), "Cannot write the CRD %s: %v.", d.wanted.Name, err)
	}
	return stored, nil
}

// schemaPlace is where a server finds the variables.
var schemaPlace = regexp.MustCompile(`spec\.(validation|versions\[0\]\.schema)\.openAPIV3Schema\.properties\[spec\]`)

func (d *definition) apply(ctx context.Context, hub *client.Connection) (fault *model.Fault) {
	if d.wanted != nil {
		if d.live, fault = d.send(ctx, hub); fault != nil {
			return fault
		}
	}
	if err := grant(ctx, hub, d.api, d.live); err != nil {
		return model.Faultf(client.ReasonFor(err), "Cannot write the roles for %s: %v.", d.live.Name, err)
	}
	return nil
}
