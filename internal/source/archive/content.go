package archive

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/source/manifests"
)

const format = 1

// ErrMismatch is content that is not what was pinned.
var ErrMismatch = errors.New("the content does not match its digest")

// Content is the objects of each component, in order of kind and name.
type Content struct {
	Format     int                         `json:"format"`
	Components map[string][]map[string]any `json:"components"`
}

// Packed is Content as it is stored.
type Packed struct {
	Digest     string
	Compressed []byte
}

// NewReader reads only CRDs, admission policies and their bindings.
func NewReader(notice func(string)) *manifests.Reader {
	return &manifests.Reader{Notice: notice, Unwanted: func(kind schema.GroupKind) string {
		if !isChecked(kind) {
			return "it is not a CRD, an admission policy or a binding"
		}
		return ""
	}}
}

// isChecked covers whole groups: any other kind in them is a misspelling, and skipping it would prune what it stands for.
func isChecked(kind schema.GroupKind) bool {
	return (kind.Group == builtin.CRD.Group || kind.Group == builtin.ValidatingPolicy.Group) && !strings.HasSuffix(kind.Kind, "WebhookConfiguration")
}

// NewContent checks and orders what has been read.
func NewContent(components map[string][]manifests.Document) (*Content, error) {
	content := &Content{Format: format, Components: map[string][]map[string]any{}}
	var all []manifests.Document
	for _, name := range slices.Sorted(maps.Keys(components)) {
		var kept []manifests.Document
		for _, document := range components[name] {
			if kind := document.GroupVersionKind().GroupKind(); isChecked(kind) {
				if err := check(&document, typeOf(kind)); err != nil {
					return nil, err
				}
			}
			kept = append(kept, document)
		}
		slices.SortStableFunc(kept, func(a, b manifests.Document) int {
			return cmp.Or(strings.Compare(a.GetKind(), b.GetKind()), strings.Compare(a.GetName(), b.GetName()),
				strings.Compare(a.GetNamespace(), b.GetNamespace()))
		})
		content.Components[name], all = nil, append(all, kept...)
		for _, document := range kept {
			content.Components[name] = append(content.Components[name], document.Object)
		}
	}
	return content, manifests.Distinct(all)
}

func typeOf(kind schema.GroupKind) any {
	return map[schema.GroupKind]any{
		builtin.CRD:              &apiextensionsv1.CustomResourceDefinition{},
		builtin.ValidatingPolicy: &admission.ValidatingAdmissionPolicy{}, builtin.ValidatingBinding: &admission.ValidatingAdmissionPolicyBinding{},
		builtin.MutatingPolicy: &admission.MutatingAdmissionPolicy{}, builtin.MutatingBinding: &admission.MutatingAdmissionPolicyBinding{},
	}[kind]
}

func check(document *manifests.Document, typed any) error {
	kind, versions := document.GroupVersionKind(), []string{"v1"}
	if builtin.IsAdmissionPolicy(kind.GroupKind()) {
		versions = builtin.AdmissionPolicyVersions
	}
	if typed == nil {
		return fmt.Errorf("%s: %s has no such kind; check its spelling", document.Subject(), kind.Group)
	}
	if !slices.Contains(versions, kind.Version) {
		return fmt.Errorf("%s: its version is %s; Tenure knows %s", document.Subject(), kind.Version, strings.Join(versions, ", "))
	}
	document.SetNamespace("")
	return document.Strictly(typed)
}

// Select returns the objects of some components, or with nil of all.
func (c *Content) Select(components []string) (objects []map[string]any, err error) {
	known := slices.Sorted(maps.Keys(c.Components))
	for _, name := range components {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no component %q; the content has: %s", name, strings.Join(known, ", "))
		}
	}
	for _, name := range known {
		if components == nil || slices.Contains(components, name) {
			objects = append(objects, c.Components[name]...)
		}
	}
	return objects, nil
}

// DigestOf is in the form that a spec pins.
func DigestOf(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// Pack gives the same bytes for the same content.
func (c *Content) Pack() (Packed, error) {
	encoded, err := json.Marshal(c)
	if err != nil {
		return Packed{}, err
	}
	if len(encoded) > manifests.MaxBytes {
		return Packed{}, manifests.ErrTooLarge
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = writer.Write(encoded)
	err = errors.Join(err, writer.Close())
	return Packed{Digest: DigestOf(encoded), Compressed: compressed.Bytes()}, err
}

// Unpack parses nothing until the digest is known to be right.
func (p Packed) Unpack() (*Content, error) {
	reader, err := gzip.NewReader(bytes.NewReader(p.Compressed))
	if err != nil {
		return nil, ErrMismatch
	}
	encoded, err := io.ReadAll(io.LimitReader(reader, manifests.MaxBytes+1))
	switch {
	case len(encoded) > manifests.MaxBytes:
		return nil, manifests.ErrTooLarge
	case err != nil || DigestOf(encoded) != p.Digest:
		return nil, ErrMismatch
	}
	content := &Content{}
	if err := json.Unmarshal(encoded, content); err != nil || content.Format != format {
		return nil, errors.New("the content is not in a format that this release of Tenure reads")
	}
	for _, objects := range content.Components {
		for _, fields := range objects {
			if object := (unstructured.Unstructured{Object: fields}); object.GroupVersionKind().Version == "" || object.GetKind() == "" ||
				object.GetName() == "" {
				return nil, errors.New("the content holds something that lacks apiVersion, kind or a name")
			}
		}
	}
	return content, nil
}
