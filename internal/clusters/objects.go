package clusters

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/tenure/tenure/internal/shape"
)

// CreateOnly is a resourceVersion that no object has. An apply that carries it creates the
// object if it is absent, and conflicts if it exists.
const CreateOnly = "1"

// Objects sends requests about one kind and leaves the replies as JSON. The dynamic client decodes
// each reply and event several times over, which was half of the controller's work.
type Objects struct {
	client rest.Interface
	kind   *shape.Kind
}

// Objects returns the client for a kind.
func (c *Connection) Objects(kind *shape.Kind) Objects {
	return Objects{c.Typed.CoreV1().RESTClient(), kind}
}

// Request starts a request. Namespace and name may be empty.
func (o Objects) Request(method, namespace, name string, options runtime.Object) *rest.Request {
	request := o.client.Verb(method).AbsPath(apiPath(o.kind.GroupVersion())).NamespaceIfScoped(namespace, namespace != "").Resource(o.kind.Resource).
		VersionedParams(options, scheme.ParameterCodec).SetHeader("Accept", runtime.ContentTypeJSON).SetHeader("Content-Type", runtime.ContentTypeJSON)
	if name != "" {
		request = request.Name(name)
	}
	return request
}

func (c *Connection) resource(resource schema.GroupVersionResource) Objects {
	return c.Objects(&shape.Kind{GroupVersionKind: resource.GroupVersion().WithKind(""), Resource: resource.Resource})
}

// Read decodes one object, or with no name a list, into any type.
func (c *Connection) Read(ctx context.Context, resource schema.GroupVersionResource, namespace, name string, into any) error {
	return decodeResult(c.resource(resource).Request(http.MethodGet, namespace, name, &metav1.GetOptions{}).Do(ctx), into)
}

// MergePatch changes an object, or a subresource of it, and decodes the reply into any type.
func (c *Connection) MergePatch(ctx context.Context, resource schema.GroupVersionResource, object metav1.Object, patch []byte, into any, subresource ...string) error {
	request := c.resource(resource).Request(http.MethodPatch, object.GetNamespace(), object.GetName(), &metav1.PatchOptions{})
	return decodeResult(request.SubResource(subresource...).SetHeader("Content-Type", string(types.MergePatchType)).Body(patch).Do(ctx), into)
}

// Send sends a request, with a body unless that is nil, and reads the object that comes back.
func Send(ctx context.Context, request *rest.Request, body any) (*Encoded, error) {
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		request = request.Body(encoded)
	}
	result := request.Do(ctx)
	if err := result.Error(); isStarting(err) {
		return nil, apierrors.NewServiceUnavailable("the server has just started, and its admission is not ready")
	} else if err != nil {
		return nil, err
	}
	encoded, _ := result.Raw()
	reply := &Encoded{}
	return reply, reply.adopt(encoded)
}

func decodeResult(result rest.Result, into any) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}

// Encoded is an object of which only the metadata is decoded.
type Encoded struct {
	metav1.PartialObjectMetadata
	json []byte
}

// UnmarshalJSON keeps a copy of the whole.
func (e *Encoded) UnmarshalJSON(data []byte) error { return e.adopt(bytes.Clone(data)) }

// adopt stops reading once it has the metadata, which usually comes before most of an object.
func (e *Encoded) adopt(data []byte) error {
	e.json = data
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
	if err := json.Unmarshal(e.json, &object.Content); err != nil {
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

func (o Objects) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	list := &encodedList{}
	return list, decodeResult(o.Request(http.MethodGet, "", "", &options).Do(ctx), list)
}

func (o Objects) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return o.watchAs(ctx, options, nil)
}

func (o Objects) watchAs(ctx context.Context, options metav1.ListOptions, convert func(*Encoded) runtime.Object) (watch.Interface, error) {
	options.Watch = true
	body, err := o.Request(http.MethodGet, "", "", &options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcherWithLogger(klog.FromContext(ctx), eventDecoder{body: body, events: jsontext.NewDecoder(body), convert: convert}, reporter), nil
}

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
	return event.Type, status, json.Unmarshal(event.Object.json, status)
}
