package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	clientv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
)

// Entry is one cluster of an inventory. It has a Kubeconfig or a Problem, which quotes no credential.
type Entry struct {
	// Origin is NAMESPACE/NAME of its object, and Name what the inventory calls it.
	Origin, Name string
	Labels       map[string]string
	Kubeconfig   []byte
	Problem      string
	// IsUnborn means that the problem is only that the cluster is still being made.
	IsUnborn bool
}

func entryOf(object metav1.Object) Entry {
	return Entry{Origin: object.GetNamespace() + "/" + object.GetName(), Name: object.GetName(), Labels: object.GetLabels()}
}

// Reading is an inventory at one moment.
type Reading struct {
	// Entries are in order of origin.
	Entries []Entry
	// Unlisted has the cause for each namespace that could not be read whole. None of its entries is given.
	Unlisted map[string]error
	Listed   sets.Set[string]
	// Interests cover all that it was made from.
	Interests []cache.Interest
}

// namespaceReader reads one namespace.
type namespaceReader struct {
	hub       *client.Connection
	namespace string
	selector  labels.Selector
	interests []cache.Interest
}

// Read fails only if the spec is wrong.
func Read(ctx context.Context, hub *client.Connection, spec v1alpha1.MemberSourceSpec) (*Reading, error) {
	where, read := spec.ClusterAPI, (*namespaceReader).clusterAPI
	if spec.ArgoCD != nil {
		where, read = spec.ArgoCD, (*namespaceReader).argoCD
	} else if profiles := spec.ClusterProfiles; profiles != nil {
		where = &profiles.Inventory
		read = func(r *namespaceReader, ctx context.Context) ([]Entry, error) {
			return r.profiles(ctx, profiles.Providers)
		}
	}
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(where.Selector, &v1alpha1.LabelSelector{}).Standard())
	if err != nil {
		return nil, fmt.Errorf("selector: %w", err)
	}
	all := &Reading{Unlisted: map[string]error{}, Listed: sets.New[string]()}
	for _, namespace := range where.Namespaces {
		r := &namespaceReader{hub: hub, namespace: string(namespace), selector: selector}
		entries, err := read(r, ctx)
		if err = cmp.Or(err, r.exists(ctx)); err != nil {
			all.Unlisted[r.namespace] = err
		} else {
			all.Entries, all.Listed = append(all.Entries, entries...), all.Listed.Insert(r.namespace)
		}
		all.Interests = append(all.Interests, r.interests...)
	}
	slices.SortFunc(all.Entries, func(a, b Entry) int { return cmp.Compare(a.Origin, b.Origin) })
	return all, nil
}

// exists tells an empty namespace from one that is misspelt or being deleted, which a list does not.
func (r *namespaceReader) exists(ctx context.Context) error {
	namespace, err := r.hub.Typed.CoreV1().Namespaces().Get(ctx, r.namespace, metav1.GetOptions{})
	if err == nil && namespace.DeletionTimestamp != nil {
		return errors.New("it is being deleted")
	}
	return err
}

// custom is a kind that another project defines. The first of its versions that is served is read.
type custom struct {
	schema.GroupKind
	resource string
	versions []string
}

// list leaves out the objects that are being deleted.
func (r *namespaceReader) list(ctx context.Context, kind custom) (objects []*unstructured.Unstructured, _ error) {
	for _, version := range kind.versions {
		resource := r.hub.Dynamic.Resource(schema.GroupVersionResource{Group: kind.Group, Version: version, Resource: kind.resource})
		list, _, err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return resource.Namespace(r.namespace).List(ctx, options)
		}).List(ctx, metav1.ListOptions{LabelSelector: r.selector.String()})
		if apierrors.IsNotFound(err) {
			continue
		}
		if r.interests = append(r.interests, cache.Interest{Kind: kind.WithVersion(version), Namespace: r.namespace, Selector: r.selector}); err != nil {
			return nil, err
		}
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if object := item.(*unstructured.Unstructured); object.GetDeletionTimestamp() == nil {
				objects = append(objects, object)
			}
			return nil
		})
		return objects, err
	}
	return nil, fmt.Errorf("the hub does not serve %s.%s", kind.resource, kind.Group)
}

var secretKind = corev1.SchemeGroupVersion.WithKind("Secret")

func (r *namespaceReader) eachSecret(ctx context.Context, selector labels.Selector, use func(*corev1.Secret)) error {
	secrets := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return r.hub.Typed.CoreV1().Secrets(r.namespace).List(ctx, options)
	})
	secrets.PageBufferSize = 0
	return secrets.EachListItem(ctx, metav1.ListOptions{LabelSelector: selector.String()}, func(item runtime.Object) error {
		use(item.(*corev1.Secret))
		return nil
	})
}

// execExtension holds a cluster's settings for its exec plugin.
const execExtension = "client.authentication.k8s.io/exec"

func (e *Entry) connectBy(cluster clientv1.Cluster, user clientv1.AuthInfo) {
	const name = "member"
	var err error
	if user.Exec != nil {
		user.Exec.InteractiveMode = clientv1.NeverExecInteractiveMode
	}
	if e.Kubeconfig, err = yaml.Marshal(clientv1.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: name,
		Clusters: []clientv1.NamedCluster{{Name: name, Cluster: cluster}}, AuthInfos: []clientv1.NamedAuthInfo{{Name: name, AuthInfo: user}},
		Contexts: []clientv1.NamedContext{{Name: name, Context: clientv1.Context{Cluster: name, AuthInfo: name}}},
	}); err != nil {
		e.Problem = "No kubeconfig can be made of it."
	}
}
