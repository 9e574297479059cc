package manifests

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"

	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
)

// MaxBytes limits what one Reader takes in, both as files and as the objects that they expand to.
const MaxBytes = 64 << 20

// ErrTooLarge is MaxBytes in words.
var ErrTooLarge = fmt.Errorf("the content is larger than the limit of %d MiB", MaxBytes>>20)

// Document is one object and the place where it starts, as FILE:LINE.
type Document struct {
	unstructured.Unstructured
	Place string
	// Status is what the object had, which is taken out of it.
	Status map[string]any
}

// Subject names the object and its place, to start a message with.
func (d *Document) Subject() string {
	return fmt.Sprintf("%s: %s %s", d.Place, d.GetKind(), d.GetName())
}

// Strictly decodes the object into a Go type, and names the field that the type lacks or cannot hold.
func (d *Document) Strictly(into any) error {
	encoded, err := json.Marshal(d.Object)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(encoded, into)
	if err == nil && len(unknown) > 0 {
		err = unknown[0]
	}
	if err != nil {
		return fmt.Errorf("%s: %s", d.Subject(), strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// Reader collects the objects of several files.
type Reader struct {
	// Notice hears of each thing that is skipped.
	Notice func(text string)
	// Unwanted, if set, says why a kind is skipped, before anything else is asked of its objects.
	Unwanted func(schema.GroupKind) string

	read, expanded int
}

func (r *Reader) skip(place, why string) {
	if r.Notice != nil {
		r.Notice(fmt.Sprintf("skipped %s: %s", place, why))
	}
}

// Decode reads one file of YAML or JSON.
func (r *Reader) Decode(file string, from io.Reader) ([]Document, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(from, textunicode.BOMOverride(textunicode.UTF8.NewDecoder())), int64(MaxBytes-r.read+1)))
	if r.read += len(text); r.read > MaxBytes {
		err = ErrTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var documents []Document
	parts := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for line := 1; ; {
		part, err := parts.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s:%d: a document starts on its --- line; move it to the next", file, line)
		}
		found, err := r.part(file, line, part)
		if err != nil {
			return nil, err
		}
		documents, line = append(documents, found...), line+bytes.Count(part, []byte("\n"))+1
	}
}

// part reads what stands between two --- lines, with kubectl's decoder.
func (r *Reader) part(file string, line int, text []byte) (documents []Document, err error) {
	if !isJSONStream(text) {
		if err := r.measure(text, line); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	place := fmt.Sprintf("%s:%d", file, line)
	for decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096); ; {
		var encoded runtime.RawExtension
		if err := decoder.Decode(&encoded); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: this document has a key or number that JSON cannot hold; is it a template?", place)
		} else if len(encoded.Raw) == 0 {
			continue
		}
		if bytes.ContainsRune(encoded.Raw, utf8.RuneError) && r.Notice != nil {
			r.Notice(place + ": a value holds U+FFFD, which stands for bytes that are not UTF-8; if that is not meant, save the file as UTF-8")
		}
		found, err := r.objects(place, encoded.Raw)
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
}

func (r *Reader) objects(place string, encoded []byte) ([]Document, error) {
	var value any
	repeated, err := strictjson.UnmarshalStrict(encoded, &value, strictjson.DisallowDuplicateFields)
	if err = cmp.Or(err, errors.Join(repeated...)); err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return r.flatten(place, value)
}

func (r *Reader) flatten(place string, value any) (documents []Document, err error) {
	fields, _ := value.(map[string]any)
	document := Document{Unstructured: unstructured.Unstructured{Object: fields}, Place: place}
	items, isList := fields["items"].([]any)
	present := sets.KeySet(fields).Intersection(sets.New("apiVersion", "kind", "metadata"))
	switch {
	case value == nil:
		return nil, nil
	case isList && strings.HasSuffix(document.GetKind(), "List"):
		for i, item := range items {
			// The items of a typed list, as a server sends it, do not repeat their kind.
			if fields, isObject := item.(map[string]any); isObject && fields["kind"] == nil && fields["apiVersion"] == nil {
				fields["apiVersion"], fields["kind"] = document.GetAPIVersion(), strings.TrimSuffix(document.GetKind(), "List")
			}
			found, err := r.flatten(fmt.Sprintf("%s (item %d)", place, i+1), item)
			if err != nil {
				return nil, err
			}
			documents = append(documents, found...)
		}
		return documents, nil
	case len(present) < 2, strings.HasPrefix(document.GetAPIVersion(), "kustomize.config.k8s.io/"):
		r.skip(place, "it is not a manifest")
		return nil, nil
	case document.GetAPIVersion() != "" && document.GetKind() != "" && r.Unwanted != nil && r.Unwanted(document.GroupVersionKind().GroupKind()) != "":
		r.skip(strings.TrimSpace(document.Subject()), r.Unwanted(document.GroupVersionKind().GroupKind()))
		return nil, nil
	case document.GetAPIVersion() == "" || document.GetKind() == "" || document.GetName() == "":
		return nil, fmt.Errorf("%s: a manifest needs apiVersion, kind and metadata.name, each as text", place)
	}
	return []Document{document}, document.clean()
}

// clean drops what a server set, as in the output of kubectl get.
func (d *Document) clean() error {
	d.Status, _ = d.Object["status"].(map[string]any)
	for _, path := range append(fieldpath.MustParse(`metadata.annotations["`+builtin.LastApplied+`"]`), builtin.ServerSet...) {
		path.Remove(d.Object)
	}
	metadata := d.Object["metadata"].(map[string]any)
	for _, group := range []string{"labels", "annotations"} {
		values, isMap := metadata[group].(map[string]any)
		maps.DeleteFunc(values, func(key string, _ any) bool { return marks.IsMark(key) })
		if metadata[group] == nil || isMap && len(values) == 0 {
			delete(metadata, group)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if values[key] == nil {
				values[key] = ""
			} else if _, isText := values[key].(string); !isText {
				return fmt.Errorf("%s: %s must be text; put its value in quotes", d.Subject(), fieldpath.Fields("metadata", group, key))
			}
		}
	}
	return nil
}
