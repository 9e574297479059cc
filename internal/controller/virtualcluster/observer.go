package virtualcluster

import (
	"context"
	"errors"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render/controlplane"
)

var errPredecessor = errors.New("the namespace of an earlier cluster of this name to be deleted")

// observer keeps what the hub holds of one control plane, and reads again only when a watch says so.
type observer struct {
	host    *owner.Host
	name    marks.Owner
	changed func()
	stale   atomic.Bool

	// homeUID, credentials, record and the annotations of retained data are read once. From then on the planner's copy is the truth, and repairs the Secret.
	homeUID      types.UID
	credentials  controlplane.Credentials
	retained     map[string]string
	deployment   *appsv1.Deployment
	endpoint     string
	assignsUsers bool
	hasRecord    bool
	record       controlplane.Record
	// apiAddress and dnsAddress are those of its Services inside the hub.
	apiAddress, dnsAddress string
}

func (o *observer) observe(ctx context.Context, hub *engine.Engine, names controlplane.Names) error {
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
	dns, dnsErr := typed.CoreV1().Services(names.Namespace).Get(ctx, names.DNS, metav1.GetOptions{})
	if err := errors.Join(ctrlclient.IgnoreNotFound(deploymentErr), ctrlclient.IgnoreNotFound(serviceErr), ctrlclient.IgnoreNotFound(dnsErr)); err != nil {
		o.stale.Store(true)
		return err
	}
	o.deployment, o.endpoint = deployment, controlplane.EndpointOf(service)
	o.apiAddress, o.dnsAddress = service.Spec.ClusterIP, dns.Spec.ClusterIP
	return nil
}

func (o *observer) begin(ctx context.Context, hub *engine.Engine, names controlplane.Names) error {
	core := hub.Connection.Typed.CoreV1()
	home, err := o.host.ReadNamespace(ctx, o.name.Namespace)
	if err != nil {
		return err
	}
	plane, err := core.Namespaces().Get(ctx, names.Namespace, metav1.GetOptions{})
	if err == nil && plane.DeletionTimestamp != nil {
		return errPredecessor
	}
	if o.retained = plane.Annotations; err == nil {
		err = controlplane.CheckHome(plane, home.UID)
	}
	if ctrlclient.IgnoreNotFound(err) != nil {
		return err
	}
	// New keys are made only on the server's own word that there are none.
	secret, err := core.Secrets(names.Namespace).Get(ctx, names.Credentials, metav1.GetOptions{})
	if err != nil && !client.IsAbsent(err, names.Credentials) && !client.IsAbsent(err, names.Namespace) {
		return err
	}
	o.assignsUsers = home.Annotations[controlplane.AssignedUsers] != ""
	if o.homeUID = home.UID; err == nil && secret.DeletionTimestamp == nil {
		o.credentials = secret.Data
	}
	o.hasRecord = false
	o.stale.Store(true)
	hub.Cache.Follow(o.name, "control plane", []cache.Interest{
		{Kind: controlplane.DeploymentKind, Namespace: names.Namespace, Name: names.Deployment},
		{Kind: controlplane.ServiceKind, Namespace: names.Namespace, Name: names.Service},
		{Kind: controlplane.ServiceKind, Namespace: names.Namespace, Name: names.DNS},
	}, func() {
		o.stale.Store(true)
		o.changed()
	})
	return nil
}

func (o *observer) state(ctx context.Context, hub *engine.Engine, plane *controlplane.Plane) (controlplane.State, error) {
	switch runs := plane.Runs(o.deployment); {
	case runs && o.endpoint == "":
		return controlplane.State{Phase: v1alpha1.PhasePending, Cause: "its Service to get an address"}, nil
	case runs:
		return controlplane.State{Phase: v1alpha1.PhaseRunning}, nil
	}
	pods, err := hub.Connection.Typed.CoreV1().Pods(plane.Namespace).List(ctx, metav1.ListOptions{LabelSelector: controlplane.PodLabel})
	if err != nil {
		return controlplane.State{}, err
	}
	return plane.Diagnose(o.deployment, pods.Items), nil
}
