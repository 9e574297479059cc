package client

import (
	"cmp"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Connection holds the clients of one cluster. Making one sends nothing.
type Connection struct {
	Config   *rest.Config
	Typed    Typed
	Dynamic  dynamic.Interface
	Metadata metadata.Interface

	// Assumed are objects that a preview reads as if they had been applied, or with nil deleted.
	Assumed map[model.Key]*unstructured.Unstructured
	// AssumedKinds are CRDs that a preview takes for applied, by the kind that each defines.
	AssumedKinds map[schema.GroupKind]*apiextensionsv1.CustomResourceDefinition

	// Close ends every request of a connection that ConnectAlone made.
	Close func()

	// ListsOnly is set once the server has shown that it does not stream lists.
	ListsOnly atomic.Bool
	Currency  Currency
	// Served remembers what the server has said that it serves.
	Served discovery.CachedDiscoveryInterfaceWithContext
}

// Connect makes the clients. They have no rate limit of their own: the engine's workers bound
// concurrency, and the clients wait as a server's 429 asks.
func Connect(config *rest.Config) (*Connection, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.UserAgent = -1, "tenure"
	// A warning can quote the object, which may be a Secret.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.Wrap(uncompressedWatches)
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return withClient(config, client)
}

// uncompressedWatches saves the buffers that both ends would hold for as long as a watch lasts.
func uncompressedWatches(next http.RoundTripper) http.RoundTripper {
	return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
		if strings.Contains(request.URL.RawQuery, "watch=true") {
			request = utilnet.CloneRequest(request)
			request.Header.Set("Accept-Encoding", "identity")
		}
		return next.RoundTrip(request)
	})
}

// As acts as an account, over the same sockets.
func (c *Connection) As(actor model.Actor) (*Connection, error) {
	// The guard accepts this extra for these owners' objects alone. An account cannot give it to itself.
	return c.Impersonating(rest.ImpersonationConfig{UserName: actor.User, Extra: map[string][]string{marks.OwnerLabel: actor.Owners}})
}

// Impersonating acts as anyone, over the same sockets.
func (c *Connection) Impersonating(identity rest.ImpersonationConfig) (*Connection, error) {
	config, client := rest.CopyConfig(c.Config), *c.Typed.client
	config.Impersonate = identity
	client.Transport = transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig(identity), cmp.Or(client.Transport, http.DefaultTransport))
	return withClient(config, &client)
}

func withClient(config *rest.Config, client *http.Client) (_ *Connection, err error) {
	c := &Connection{Config: config, Typed: Typed{config: config, client: client}}
	if c.Typed.core, err = corev1client.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	c.Served = memory.NewMemCacheClientWithContext(c.Typed.Discovery())
	if c.Dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	c.Metadata, err = metadata.NewForConfigAndClient(config, client)
	return c, err
}

// Dial opens a socket to a server.
var Dial = (&net.Dialer{Timeout: AnswerTimeout, KeepAlive: 30 * time.Second}).DialContext

// ConnectAlone shares no socket with any other connection, so a dead one is never used again.
func ConnectAlone(config *rest.Config) (*Connection, error) {
	config = rest.CopyConfig(config)
	if config.Dial == nil {
		config.Dial = Dial
	}
	dialer := connrotation.NewDialer(config.Dial)
	config.Dial = dialer.DialContext
	// client-go keeps a transport for reuse unless it has a proxy function.
	if config.Proxy == nil {
		config.Proxy = http.ProxyFromEnvironment
	}
	c, err := Connect(config)
	if err != nil {
		return nil, err
	}
	c.Close = dialer.CloseAll
	return c, nil
}
