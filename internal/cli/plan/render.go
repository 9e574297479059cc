package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/source/manifests"
)

// Rendered is what the owners in some files want on one cluster, with secret values hidden.
type Rendered struct {
	Manifests []map[string]any
	// Failures say what could not be rendered, or is not known yet.
	Failures []string
}

// Render returns what the cluster that the options name would get.
func Render(ctx context.Context, hub *client.Connection, isHub bool, documents []manifests.Document, options Options) (*Rendered, error) {
	options.renders = true
	r, err := follow(ctx, hub, isHub, Files{Applied: documents}, options)
	if err != nil {
		return nil, err
	}
	rendered := &r.rendered
	for _, o := range r.outcomes {
		for _, change := range o.changes {
			if _, follows := r.followers[o.name]; !follows && (change.Action == Error || change.Action == Blocked && change.Name == "") {
				rendered.Failures = append(rendered.Failures, change.Failure())
			}
		}
	}
	rendered.Failures = slices.Compact(slices.Sorted(slices.Values(slices.Concat(rendered.Failures, r.result.Unknown))))
	return rendered, nil
}

func (r *run) keepManifests(name marks.Owner) {
	if _, follows := r.followers[name]; follows || !r.renders || r.previews[r.Cluster] == nil {
		return
	}
	for _, object := range r.previews[r.Cluster].Wanted(name) {
		subject := Change{Owner: name.String(), Kind: object.Kind, Namespace: object.Namespace, Name: object.Name, Cluster: r.Cluster}
		switch {
		case object.Manifest != nil:
			r.rendered.Manifests = append(r.rendered.Manifests, shown(object))
		case object.IsRef, object.Retained, object.IsSkipped():
		case object.Fault != nil:
			subject.Message = object.Hidden.Redact(object.Fault.Message)
			r.rendered.Failures = append(r.rendered.Failures, subject.Failure())
		default:
			subject.Message = "It is not known yet, since it waits for " + words.Sentence(cmp.Or(object.WaitsFor, "another object"))
			r.rendered.Failures = append(r.rendered.Failures, subject.Failure())
		}
	}
}

// shown hides a Secret's annotations too, since they can repeat its data.
func shown(object model.Object) map[string]any {
	content := &unstructured.Unstructured{Object: hide(object.Manifest.Content, object.Hidden, false).(map[string]any)}
	if content.SetNamespace(object.Namespace); object.GroupKind == builtin.Secret {
		for _, path := range [][]string{{"data"}, {"stringData"}, {"metadata", "annotations"}} {
			if values, has, _ := unstructured.NestedFieldNoCopy(content.Object, path...); has {
				_ = unstructured.SetNestedField(content.Object, hide(values, nil, true), path...) // Its parent has just been read.
			}
		}
	}
	return content.Object
}

// hide returns a copy.
func hide(value any, secret model.Hidden, everything bool) any {
	switch typed := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(typed))
		for name, field := range typed {
			fields[secret.Redact(name)] = hide(field, secret, everything)
		}
		return fields
	case []any:
		items := make([]any, len(typed))
		for i, item := range typed {
			items[i] = hide(item, secret, everything)
		}
		return items
	}
	if everything || secret.Occur(fmt.Sprint(value)) {
		return model.HiddenMark
	}
	return value
}
