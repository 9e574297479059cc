package placement

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-openapi/jsonpointer"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
)

type override struct {
	*v1alpha1.Override
	place      string
	clusters   *render.Selection
	namespaces *render.Selection
	values     []expr.Node
	constant   bool
	// chartValues are by release.
	chartValues map[string]expr.Node
}

func compileOverride(from *v1alpha1.Override, index int, all *expr.Library) (*override, error) {
	o := &override{Override: from, place: fmt.Sprintf("overrides[%d]", index), constant: true}
	var err error
	if o.namespaces, err = render.NewSelection(from.Namespaces); err != nil {
		return nil, fmt.Errorf("%s.namespaces: %w", o.place, err)
	}
	if o.clusters, err = render.NewSelection(from.Clusters); err != nil {
		return nil, fmt.Errorf("%s.clusters: %w", o.place, err)
	}
	for i, operation := range from.Patch {
		var value any
		if operation.Value != nil {
			if err := json.Unmarshal(operation.Value.Raw, &value); err != nil {
				return nil, fmt.Errorf("%s.patch[%d].value is not JSON", o.place, i)
			}
		}
		part := (&expr.Compiler{Library: all}).Document(value, fmt.Sprintf("%s.patch[%d].value", o.place, i))
		o.values, o.constant = append(o.values, part), o.constant && expr.IsConstant(part)
	}
	var byRelease map[string]*apiextensionsv1.JSON
	if from.Values != nil && json.Unmarshal(from.Values.Raw, &byRelease) != nil {
		return nil, fmt.Errorf("%s.values must be a map of releases", o.place)
	}
	o.chartValues = map[string]expr.Node{}
	for release, written := range byRelease {
		if written != nil && !bytes.HasPrefix(written.Raw, []byte("{")) {
			return nil, fmt.Errorf("%s.values.%s is not a map; put the values under the release's name", o.place, release)
		}
		if o.chartValues[release], err = compileValues(written, o.place+".values."+release, all); err != nil {
			return nil, err
		}
	}
	return o, nil
}

// reaches applies every filter but the one on the object's name.
func (o *override) reaches(kind string, at targets) bool {
	return (o.Object == nil || o.Object.Kind == "" || strings.EqualFold(o.Object.Kind, kind)) &&
		(o.clusters == nil || o.clusters.MatchesCluster(at.cluster)) &&
		(o.namespaces == nil || at.namespace != nil && o.namespaces.Matches(*at.namespace))
}

func (o *override) names(key model.Key) bool {
	return o.Object == nil || o.Object.Name == "" || o.Object.Name == key.Name
}

var identity = fieldpath.MustParse("apiVersion", "kind", "metadata.name", "metadata.namespace")

// patch also returns the paths that optional.none() left absent.
func (o *override) patch(object *expr.Evaluation, manifest map[string]any, kind *shape.Kind) (map[string]any, []fieldpath.Path, error) {
	var absent []fieldpath.Path
	for i, written := range o.Patch {
		operations, err := withPointers(written, manifest)
		if err != nil {
			return nil, nil, o.errorAt(i, err)
		}
		for _, operation := range operations {
			in := &expr.Evaluation{Variables: object.Variables, Spend: object.Spend}
			if manifest, err = o.operate(in, i, operation, manifest); err != nil {
				return nil, nil, err
			}
			absent = append(absent, render.AbsentPaths(in, manifest, kind)...)
		}
	}
	return manifest, absent, nil
}

func (o *override) errorAt(index int, cause error) error {
	return &expr.PlacedError{Place: fmt.Sprintf("%s.patch[%d]", o.place, index), Cause: cause}
}

func (o *override) operate(in *expr.Evaluation, index int, operation v1alpha1.PatchOperation, manifest map[string]any) (map[string]any, error) {
	if err := in.Spend(0); err != nil {
		return nil, err
	}
	position := positionOf(operation.Path, manifest)
	value, err := o.values[index].Render(in, position)
	if err == nil && operation.Op == "add" && skipsItems(position, manifest) {
		err = o.errorAt(index, errors.New("its path has an index past the end of a list, or a number below a parent that does not exist"))
	}
	if err != nil {
		return nil, err
	}
	if _, inList := position[len(position)-1].(int); value == (expr.None{}) && inList && operation.Op == "add" {
		return manifest, nil
	} else if value == (expr.None{}) {
		if operation.Op, value = opDrop, nil; !inList {
			in.Absent = append(in.Absent, position)
		}
	}
	if manifest, err = applyOperation(manifest, operation, value); err != nil {
		return nil, o.errorAt(index, err)
	}
	return manifest, nil
}

// skipsItems reports whether making the parents of a position would pad a list, which the library does without limit.
func skipsItems(position []any, value any) bool {
	for _, step := range position {
		index, isIndex := step.(int)
		items, _ := value.([]any)
		fields, isMap := value.(map[string]any)
		if name, isName := step.(string); isName && isMap {
			value = fields[name]
			continue
		} else if isName {
			index, _ = strconv.Atoi(name)
		}
		if value = nil; index > len(items) {
			return true
		} else if isIndex && index >= 0 && index < len(items) {
			value = items[index]
		}
	}
	return false
}

// opDrop is a remove that does not mind if there is nothing.
const opDrop = "drop"

// positionOf reads a JSON Pointer, in which only the manifest can tell an index from a name.
func positionOf(pointer string, value any) (position []any) {
	for _, token := range strings.Split(pointer, "/")[1:] {
		items, isList := value.([]any)
		if !isList {
			name := jsonpointer.Unescape(token)
			fields, _ := value.(map[string]any)
			position, value = append(position, name), fields[name]
			continue
		}
		index, err := strconv.Atoi(token)
		if value = nil; err != nil {
			index = len(items)
		} else if index >= 0 && index < len(items) {
			value = items[index]
		}
		position = append(position, index)
	}
	return position
}

func applyOperation(manifest map[string]any, operation v1alpha1.PatchOperation, value any) (map[string]any, error) {
	options := jsonpatch.NewApplyOptions()
	if options.EnsurePathExistsOnAdd = true; operation.Op == opDrop {
		operation.Op, options.AllowMissingPathOnRemove = "remove", true
	}
	options.AccumulatedCopySizeLimit = expr.MaxManifestBytes
	document, documentErr := json.Marshal(manifest)
	encoded, patchErr := json.Marshal([]any{map[string]any{"op": operation.Op, "path": operation.Path, "from": operation.From, "value": value}})
	if err := errors.Join(documentErr, patchErr); err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	if document, err = patch.ApplyWithOptions(document, options); err != nil {
		return nil, err
	}
	if len(document) > expr.MaxManifestBytes {
		return nil, expr.ErrTooLarge
	}
	var patched map[string]any
	if err := json.Unmarshal(document, &patched); err != nil {
		return nil, err
	}
	for _, path := range identity {
		before, _ := path.First(manifest).(string)
		if after, _ := path.First(patched).(string); before != after {
			return nil, fmt.Errorf("a patch cannot change %s", path)
		}
	}
	return patched, nil
}
