package client

import (
	"bytes"
	"errors"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure/tenure/internal/model/shape"
)

// Encoded is an object of which only the metadata is decoded.
type Encoded struct {
	metav1.PartialObjectMetadata
	JSON []byte
}

// UnmarshalJSON keeps a copy of the whole.
func (e *Encoded) UnmarshalJSON(data []byte) error { return e.Adopt(bytes.Clone(data)) }

// Adopt keeps the data. It stops reading once it has the metadata, which usually comes before most of an object.
func (e *Encoded) Adopt(data []byte) error {
	e.JSON = data
	reader := jsontext.NewDecoder(bytes.NewBuffer(data))
	_, err := reader.ReadToken()
	for err == nil && reader.PeekKind() == '"' {
		if name, _ := reader.ReadToken(); name.String() == "metadata" {
			return jsonv2.UnmarshalDecode(reader, &e.ObjectMeta)
		}
		err = reader.SkipValue()
	}
	return err
}

// Object is a whole object, with its metadata also in typed form.
type Object struct {
	metav1.ObjectMeta
	Content map[string]any
}

// Decode reads the rest of the object.
func (e *Encoded) Decode(kind *shape.Kind) (*Object, error) {
	object := &Object{ObjectMeta: e.ObjectMeta}
	if err := json.Unmarshal(e.JSON, &object.Content); err != nil {
		return nil, err
	}
	// The items of a list come without these.
	object.Content["apiVersion"], object.Content["kind"] = kind.GroupVersion().String(), kind.Kind
	return object, nil
}

type encodedList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Encoded `json:"items"`
}

func (l *encodedList) DeepCopyObject() runtime.Object { return l }

type eventDecoder struct {
	body   io.Closer
	events *jsontext.Decoder
	// convert may be nil.
	convert func(*Encoded) runtime.Object
}

func (d eventDecoder) Close() { _ = d.body.Close() }

func (d eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object *Encoded        `json:"object"`
	}
	event.Object = &Encoded{}
	// The watcher resumes after these two errors only if they are not wrapped.
	if err := jsonv2.UnmarshalDecode(d.events, &event); errors.Is(err, io.ErrUnexpectedEOF) {
		return "", nil, io.ErrUnexpectedEOF
	} else if err == nil && event.Type != watch.Error && d.convert != nil {
		return event.Type, d.convert(event.Object), nil
	} else if err != nil || event.Type != watch.Error {
		return event.Type, event.Object, err
	}
	status := &metav1.Status{}
	return event.Type, status, json.Unmarshal(event.Object.JSON, status)
}
