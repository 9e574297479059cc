package render

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/expr"
)

// Template is one manifest, or one source, that is compiled.
type Template struct {
	Kind            schema.GroupVersionKind
	Place           string
	Name, Namespace expr.Node
	// Written is the name as the author wrote it.
	Written string
	Body    expr.Node
	// Source is set for a copy.
	Source *model.Key
	Fault  *model.Fault
	// Adjust, if set, has the last word on its policy.
	Adjust func(model.Policy) model.Policy
}

// Patch changes a rendered manifest, and also returns the paths that optional.none() left absent.
type Patch func(in *expr.Evaluation, manifest map[string]any, kind *shape.Kind) (map[string]any, []fieldpath.Path, error)

// NewTemplate never fails: a part that is wrong fails when it is rendered.
func NewTemplate(c *expr.Compiler, manifest v1alpha1.Manifest, place string) *Template {
	t := &Template{
		Kind: schema.FromAPIVersionAndKind(manifest.APIVersion, manifest.Kind), Place: place, Written: manifest.Metadata.Name,
		Name: c.Compile(manifest.Metadata.Name, "metadata.name"), Namespace: c.Compile(manifest.Metadata.Namespace, "metadata.namespace"),
	}
	var body map[string]any
	if err := json.Unmarshal(manifest.Raw, &body); err != nil {
		t.Fault = model.Faultf(v1alpha1.ReasonInvalid, "%s is not a JSON object.", place)
	}
	unstructured.RemoveNestedField(body, "metadata", "namespace")
	t.Body = c.Document(body, "")
	return t
}

// Manifest returns the rendered content, and the policy with the absences that it must enforce.
func (t *Template) Manifest(kind *shape.Kind, in *expr.Evaluation, patches []Patch, policy *model.Policy) (*model.Manifest, *model.Policy, error) {
	if err := in.Spend(0); err != nil {
		return nil, nil, err
	}
	value, err := t.Body.Render(in, nil)
	if err != nil {
		return nil, nil, err
	}
	return t.Finish(kind, in, value.(map[string]any), patches, policy)
}

// Finish is Manifest for a body that has been rendered.
func (t *Template) Finish(
	kind *shape.Kind, in *expr.Evaluation, body map[string]any, patches []Patch, policy *model.Policy,
) (*model.Manifest, *model.Policy, error) {
	err := expr.CheckStructure(body)
	if err == nil {
		policy, err = withUnmanaged(policy, in, body, kind)
	}
	if err != nil {
		return nil, nil, err
	}
	absent := AbsentPaths(in, body, kind)
	for _, patch := range patches {
		var more []fieldpath.Path
		if body, more, err = patch(in, body, kind); err != nil {
			return nil, nil, err
		}
		if err := expr.CheckStructure(body); err != nil {
			return nil, nil, err
		}
		absent = append(absent, more...)
	}
	for _, path := range absent {
		if misfit := path.Check(kind.Shape); misfit != nil {
			return nil, nil, misfit
		}
	}
	if len(absent) > 0 {
		stricter := *policy
		stricter.Authoritative, stricter.Absences, policy = slices.Concat(policy.Authoritative, absent), len(absent), &stricter
	}
	manifest, err := NewManifest(kind, body, t.Source != nil)
	if err != nil {
		return nil, nil, err
	}
	if misfit := fieldpath.CheckFields(manifest.Content, kind.Shape); misfit != nil {
		return nil, nil, misfit
	}
	return manifest, policy, in.Spend(manifest.Size)
}

// Invalid names the template in an error, and hides what may quote a Secret.
func (t *Template) Invalid(err error) *model.Fault {
	cause := err.Error()
	if placed, found := errors.AsType[*expr.PlacedError](err); found && t.Kind.GroupKind() == builtin.Secret {
		cause = placed.Place + " cannot be rendered (the cause is hidden, as it may quote the Secret)"
	}
	return model.Faultf(v1alpha1.ReasonInvalid, "%s (%s %s): %s", t.Place, t.Kind.Kind, t.Written, words.Sentence(cause))
}

// ErrNoName is the cause when a name renders to nothing.
var ErrNoName = errors.New("must be a string that is not empty")

// Name renders an object's name or namespace.
func Name(from expr.Node, evaluating func() *expr.Evaluation, place string) (string, error) {
	in := &expr.Evaluation{}
	if !expr.IsConstant(from) {
		in = evaluating()
	}
	value, err := from.Render(in, nil)
	name, _ := value.(string)
	switch {
	case err != nil:
		return "", err
	case name == "":
		return "", fmt.Errorf("%s %w", place, ErrNoName)
	case len(content.IsPathSegmentName(name)) > 0, len(name) > content.DNS1123SubdomainMaxLength:
		return "", fmt.Errorf("%s: %.300q is not a valid name", place, name)
	}
	return name, nil
}
