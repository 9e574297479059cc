package reach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/fleet"
)

// Members says how to reach them.
type Members struct {
	// Kubeconfig has a context for each, by its name. Without it, the hub's own credentials are read.
	Kubeconfig     string
	AllowedPlugins []string
}

// Connect returns a connection that can write nothing.
func (m Members) Connect(ctx context.Context, hub *client.Connection, member *v1alpha1.MemberCluster) (*client.Connection, error) {
	if m.Kubeconfig == "" {
		connection, err := fleet.Connect(ctx, hub, member, m.AllowedPlugins)
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("%w; give credentials of your own with --member-kubeconfig", err)
		} else if err != nil {
			return nil, err
		}
		return ReadOnly(connection)
	}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{ExplicitPath: m.Kubeconfig},
		&clientcmd.ConfigOverrides{CurrentContext: member.Name}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("%s needs a context named %s: %w", m.Kubeconfig, member.Name, err)
	}
	connection, err := ReadOnly(&client.Connection{Config: config})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, client.AnswerTimeout)
	defer cancel()
	switch id, err := connection.ID(ctx); {
	case err != nil:
		return nil, fmt.Errorf("cannot reach %s at %s: %w", member.Name, config.Host, err)
	case cmp.Or(member.Status.ClusterID, string(id)) != string(id):
		return nil, fmt.Errorf("the context %s in %s leads to another cluster than the member of that name", member.Name, m.Kubeconfig)
	}
	return connection, nil
}

type roundTrip = func(*http.Request, http.RoundTripper) (*http.Response, error)

func through(connection *client.Connection, send roundTrip) (*client.Connection, error) {
	config := rest.CopyConfig(connection.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) { return send(request, next) })
	})
	return client.Connect(config)
}

// ReadOnly is the last defence: whatever the code above it does, nothing but reads and dry runs is sent.
func ReadOnly(connection *client.Connection) (*client.Connection, error) {
	return through(connection, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if request.Method != http.MethodGet && request.URL.Query().Get("dryRun") != metav1.DryRunAll {
			return nil, errors.New("this command writes nothing")
		}
		return next.RoundTrip(request)
	})
}
