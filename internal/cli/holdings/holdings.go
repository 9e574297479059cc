package holdings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/pager"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/membership"
	"github.com/tenure/tenure/internal/cli/reach"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// Object is one that an owner has, or should have.
type Object struct {
	Owner     string `json:"owner"`
	Cluster   string `json:"cluster"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// State is Synced, the reason of its problem, or Unknown while the status does not say.
	State string `json:"state"`
	// Health is Healthy, Progressing or Failed, and absent for an object that the owner does not have.
	Health  string `json:"health,omitempty"`
	Message string `json:"message,omitempty"`
}

// Result is the output of tenure objects -o json.
type Result struct {
	Objects []Object `json:"objects"`
	// Failures say where objects could not be listed.
	Failures []string `json:"failures,omitempty"`
}

// Owner is what is needed of one.
type Owner struct {
	marks.Owner
	Status v1alpha1.OwnerStatus
	Health []v1alpha1.HealthCheck
	// IsSeen means that the status describes its spec.
	IsSeen bool
}

// Lister reads with the caller's rights.
type Lister struct {
	Hub     *client.Connection
	HubID   string
	Members reach.Members
	// connections has one for each member that has answered.
	connections sync.Map
}

// NewLister confines a tenant's owner to their own namespaces.
func NewLister(ctx context.Context, hub *client.Connection, members reach.Members) (*Lister, error) {
	reading, err := reach.ReadOnly(hub)
	if err != nil {
		return nil, err
	}
	reading, within, err := reach.AsTenant(ctx, hub, reading)
	if err != nil {
		return nil, err
	}
	id, _ := membership.HubID(ctx, reading, within...) // Without it, the objects of any hub count.
	return &Lister{Hub: reading, HubID: id, Members: members}, nil
}

// Clusters returns those on which some owners may have objects, in order.
func Clusters(owners []Owner) []string {
	names := sets.New[string]()
	for _, o := range owners {
		for _, held := range o.Status.Inventory {
			names.Insert(held.Cluster)
		}
		for _, counted := range o.Status.Clusters {
			names.Insert(counted.Name)
		}
	}
	return sets.List(names)
}

const clustersAtOnce, clusterTimeout = 16, 20 * time.Second

// List returns what some owners have on some clusters. With a tenant, it is only what is in that tenant's namespaces.
func (l *Lister) List(ctx context.Context, owners []Owner, clusters []string, tenant string) *Result {
	found := make([]Result, len(clusters))
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	for i, cluster := range clusters {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
			defer cancel()
			if err := l.listOn(ctx, cluster, owners, tenant, &found[i]); err != nil {
				l.connections.Delete(cluster)
				found[i] = Result{Failures: []string{fmt.Sprintf("%s: %v", cluster, err)}}
			}
			return nil
		})
	}
	_ = group.Wait() // None returns an error.
	all := &Result{Objects: []Object{}}
	for _, part := range found {
		all.Objects, all.Failures = append(all.Objects, part.Objects...), append(all.Failures, part.Failures...)
	}
	slices.SortStableFunc(all.Objects, func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return all
}

func (l *Lister) connect(ctx context.Context, cluster string) (*client.Connection, error) {
	if known, isKnown := l.connections.Load(cluster); isKnown {
		return known.(*client.Connection), nil
	} else if cluster == v1alpha1.Hub {
		return l.Hub, nil
	}
	member := &v1alpha1.MemberCluster{}
	if err := stored.Get(ctx, l.Hub, "memberclusters", ctrlclient.ObjectKey{Name: cluster}, member); err != nil {
		return nil, err
	}
	connection, err := l.Members.Connect(ctx, l.Hub, member)
	if err == nil {
		l.connections.Store(cluster, connection)
	}
	return connection, err
}

func (l *Lister) listOn(ctx context.Context, cluster string, owners []Owner, tenant string, into *Result) error {
	connection, err := l.connect(ctx, cluster)
	if err != nil {
		return err
	}
	here := newLedger(cluster, owners)
	selector := marks.OwnerLabel
	if len(owners) == 1 && l.HubID != "" {
		selector += "=" + owners[0].ID(l.HubID)
	}
	for _, name := range sets.List(here.kinds) {
		if err := l.listKind(ctx, connection, schema.ParseGroupKind(name), selector, here); apierrors.IsForbidden(err) {
			into.Failures = append(into.Failures, fmt.Sprintf("%s: you may not list %s", cluster, name))
		} else if err != nil {
			return err
		}
	}
	if into.Objects = here.all(); tenant == "" {
		return nil
	}
	namespaces, err := connection.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	own := sets.New[string]()
	for _, namespace := range namespaces.Items {
		if v1alpha1.TenantOf(namespace.Name, namespace.Labels) == tenant {
			own.Insert(namespace.Name)
		}
	}
	into.Objects = slices.DeleteFunc(into.Objects, func(o Object) bool { return !own.Has(o.Namespace) && o.Owner != "Tenant/"+tenant })
	return nil
}

// statusless kinds are healthy by existing, so only their metadata is read.
var statusless = sets.New("Secret", "ConfigMap", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "ValidatingAdmissionPolicy")

func (l *Lister) listKind(ctx context.Context, connection *client.Connection, name schema.GroupKind, selector string, into *ledger) error {
	kind, err := clusterschema.Recall(ctx, connection, name.WithVersion(""))
	if errors.Is(err, clusterschema.ErrNotServed) {
		return nil
	} else if err != nil {
		return err
	}
	resource := kind.GroupVersionResource()
	return pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if statusless.Has(name.Kind) && builtin.IsOwnGroup(name.Group) {
			return connection.Metadata.Resource(resource).List(ctx, options)
		}
		return connection.Dynamic.Resource(resource).List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(item runtime.Object) error {
		object := item.(metav1.Object)
		if hub := object.GetAnnotations()[marks.HubAnnotation]; marks.ProvenOwner(object) != "" && cmp.Or(l.HubID, hub) == hub {
			into.add(name, object)
		}
		return nil
	})
}
