package client

import (
	"context"
	"net/http"
	"path"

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

	"github.com/tenure/tenure/internal/model/shape"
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
	request := o.client.Verb(method).AbsPath(APIPath(o.kind.GroupVersion())).NamespaceIfScoped(namespace, namespace != "").Resource(o.kind.Resource).
		VersionedParams(options, scheme.ParameterCodec).SetHeader("Accept", runtime.ContentTypeJSON).SetHeader("Content-Type", runtime.ContentTypeJSON)
	if name != "" {
		request = request.Name(name)
	}
	return request
}

// Resource returns the client for a kind that needs no discovery.
func (c *Connection) Resource(resource schema.GroupVersionResource) Objects {
	return c.Objects(&shape.Kind{GroupVersionKind: resource.GroupVersion().WithKind(""), Resource: resource.Resource})
}

// Read decodes one object, or with no name a list, into any type.
func (c *Connection) Read(ctx context.Context, resource schema.GroupVersionResource, namespace, name string, into any) error {
	return decodeResult(c.Resource(resource).Request(http.MethodGet, namespace, name, &metav1.GetOptions{}).Do(ctx), into)
}

// MergePatch changes an object, or a subresource of it, and decodes the reply into any type.
func (c *Connection) MergePatch(ctx context.Context, resource schema.GroupVersionResource, object metav1.Object,
	patch []byte, into any, subresource ...string) error {
	request := c.Resource(resource).Request(http.MethodPatch, object.GetNamespace(), object.GetName(), &metav1.PatchOptions{})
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
	return reply, reply.Adopt(encoded)
}

func decodeResult(result rest.Result, into any) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}

// List returns one page, whose items are Encoded.
func (o Objects) List(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	list := &encodedList{}
	return list, decodeResult(o.Request(http.MethodGet, "", "", &options).Do(ctx), list)
}

// Watch yields each object as Encoded, or as what convert makes of that if it is set.
func (o Objects) Watch(ctx context.Context, options metav1.ListOptions, convert func(*Encoded) runtime.Object) (watch.Interface, error) {
	options.Watch = true
	body, err := o.Request(http.MethodGet, "", "", &options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcherWithLogger(klog.FromContext(ctx), eventDecoder{body: body, events: jsontext.NewDecoder(body), convert: convert}, reporter), nil
}

// APIPath is where a group and version are served.
func APIPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("api", version.Version)
	}
	return path.Join("apis", version.Group, version.Version)
}
