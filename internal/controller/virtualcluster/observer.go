package virtualcluster

import (
	"context"
	"errors"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/virtual"
)

var errPredecessor = errors.New("the namespace of an earlier cluster of this name to be deleted")

// observer keeps what the hub holds of one control plane, and reads again only when a watch says so.
type observer struct {
	name    marks.Owner
	changed func()
	stale   atomic.Bool

	// homeUID, credentials and the annotations of retained data are read once. From then on the planner's copy is the truth, and repairs the Secret.
	homeUID      types.UID
	credentials  virtual.Credentials
	retained     map[string]string
	deployment   *appsv1.Deployment
	endpoint     string
	assignsUsers bool
}

func (o *observer) observe(ctx context.Context, hub *engine.Cluster, names virtual.Names) error {
	if o.deployment == nil {
		if err := o.begin(ctx, hub, names); err != nil {
			return err
		}
	}
	if !o.stale.Swap(false) {
		return nil
	}
	typed := hub.Connection.Typed
	deployment, deploymentErr := typed.AppsV1().Deployments(names.Namespace).Get(ctx, names.Deployment, metav1.GetOptions{})
	service, serviceErr := typed.CoreV1().Services(names.Namespace).Get(ctx, names.Service, metav1.GetOptions{})
	if err := errors.Join(client.IgnoreNotFound(deploymentErr), client.IgnoreNotFound(serviceErr)); err != nil {
		o.stale.Store(true)
		return err
	}
	o.deployment, o.endpoint = deployment, virtual.EndpointOf(service)
	return nil
}

func (o *observer) begin(ctx context.Context, hub *engine.Cluster, names virtual.Names) error {
	core := hub.Connection.Typed.CoreV1()
	home, err := core.Namespaces().Get(ctx, o.name.Namespace, metav1.GetOptions{})
	if err != nil && hub.Preview == nil {
		return err
	}
	plane, err := core.Namespaces().Get(ctx, names.Namespace, metav1.GetOptions{})
	if err == nil && plane.DeletionTimestamp != nil {
		return errPredecessor
	}
	if o.retained = plane.Annotations; err == nil {
		err = virtual.CheckHome(plane, home.UID)
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	// New keys are made only on the server's own word that there are none.
	secret, err := core.Secrets(names.Namespace).Get(ctx, names.Credentials, metav1.GetOptions{})
	if err != nil && !clusters.IsAbsent(err, names.Credentials) && !clusters.IsAbsent(err, names.Namespace) {
		return err
	}
	o.assignsUsers = home.Annotations[virtual.AssignedUsers] != ""
	if o.homeUID = home.UID; err == nil && secret.DeletionTimestamp == nil {
		o.credentials = secret.Data
	}
	o.stale.Store(true)
	hub.Follow(o.name, "control plane", []engine.Interest{
		{Kind: virtual.DeploymentKind, Namespace: names.Namespace, Name: names.Deployment}, {Kind: virtual.ServiceKind, Namespace: names.Namespace, Name: names.Service},
	}, func() {
		o.stale.Store(true)
		o.changed()
	})
	return nil
}

func (o *observer) state(ctx context.Context, hub *engine.Cluster, plane *virtual.Plane) (virtual.State, error) {
	switch runs := plane.Runs(o.deployment); {
	case runs && o.endpoint == "":
		return virtual.State{Phase: v1alpha1.PhasePending, Cause: "its Service to get an address"}, nil
	case runs:
		return virtual.State{Phase: v1alpha1.PhaseRunning}, nil
	}
	pods, err := hub.Connection.Typed.CoreV1().Pods(plane.Namespace).List(ctx, metav1.ListOptions{LabelSelector: virtual.PodLabel})
	if err != nil {
		return virtual.State{}, err
	}
	return plane.Diagnose(o.deployment, pods.Items), nil
}
