package tenants

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	toolscache "k8s.io/client-go/tools/cache"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

// Directory is the current Tenants, for all who need more than one.
type Directory struct {
	cache ctrlclient.Reader

	mu        sync.Mutex
	stale     bool
	tenants   []*v1alpha1.Tenant
	targets   model.Tenants
	listeners []func()
}

// NewDirectory reads the Tenants once, unless it is told to Follow.
func NewDirectory(reader ctrlclient.Reader) *Directory {
	return &Directory{cache: reader, stale: true}
}

// Follow keeps the directory current.
func (d *Directory) Follow(ctx context.Context, informers ctrlcache.Informers) error {
	informer, err := informers.GetInformer(ctx, &v1alpha1.TenantClass{})
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { d.changed() }, DeleteFunc: func(any) { d.changed() },
			UpdateFunc: func(before, after any) {
				if !reflect.DeepEqual(before.(*v1alpha1.TenantClass).Spec, after.(*v1alpha1.TenantClass).Spec) {
					d.changed()
				}
			},
		})
	}
	if err == nil {
		informer, err = informers.GetInformer(ctx, &v1alpha1.Tenant{})
	}
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { d.changed() }, DeleteFunc: func(any) { d.changed() },
		UpdateFunc: func(before, after any) {
			was, is := before.(*v1alpha1.Tenant), after.(*v1alpha1.Tenant)
			if was.UID != is.UID || was.Generation != is.Generation || stored.Rewound(was, is) || !AsTarget(was).Equal(AsTarget(is)) ||
				!slices.EqualFunc(was.Status.Inventory, is.Status.Inventory, func(a, b v1alpha1.ClusterInventory) bool { return a.Cluster == b.Cluster }) {
				d.changed()
			}
		},
	})
	return err
}

// AsTarget is a Tenant as expressions see it. It leaves out kubectl's copy of the manifest, which may hold a Secret.
func AsTarget(tenant *v1alpha1.Tenant) model.Target {
	annotations := maps.Clone(tenant.Annotations)
	delete(annotations, builtin.LastApplied)
	return model.Target{Name: tenant.Name, Labels: tenant.Labels, Annotations: annotations}
}

// OnChange adds a listener, which must not block.
func (d *Directory) OnChange(listener func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listeners = append(d.listeners, listener)
}

func (d *Directory) changed() {
	d.mu.Lock()
	d.stale = true
	listeners := d.listeners
	d.mu.Unlock()
	for _, listener := range listeners {
		listener()
	}
}

// Read returns the Tenants in order of name, with what their classes give, and as expressions see them. Neither may be changed.
func (d *Directory) Read(ctx context.Context) ([]*v1alpha1.Tenant, model.Tenants, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.stale {
		return d.tenants, d.targets, nil
	}
	var list v1alpha1.TenantList
	if err := d.cache.List(ctx, &list, ctrlclient.UnsafeDisableDeepCopy); err != nil {
		return nil, model.Tenants{}, err
	}
	tenants, targets := make([]*v1alpha1.Tenant, len(list.Items)), map[string]model.Target{}
	for i := range list.Items {
		resolved, _, err := Resolve(ctx, d.cache, &list.Items[i])
		if err != nil {
			return nil, model.Tenants{}, err
		}
		tenants[i], targets[resolved.Name] = resolved, AsTarget(resolved)
	}
	slices.SortFunc(tenants, func(a, b *v1alpha1.Tenant) int { return strings.Compare(a.Name, b.Name) })
	if d.tenants, d.stale = tenants, false; d.targets.ByName == nil || !maps.EqualFunc(targets, d.targets.ByName, model.Target.Equal) {
		d.targets = model.NewTenants(targets)
	}
	return d.tenants, d.targets, nil
}
