package syncer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	toolscache "k8s.io/client-go/tools/cache"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/workload"
)

const byUse, byNode, byNamespace = "use", "node", toolscache.NamespaceIndex

var resources = map[string]string{
	podKind: "pods", serviceKind: "services", workload.Claim: "persistentvolumeclaims", workload.ConfigMap: "configmaps", workload.Secret: "secrets",
}

func newObject(kind string) runtime.Object {
	object, _ := scheme.Scheme.New(corev1.SchemeGroupVersion.WithKind(kind)) // They are all built in.
	return object
}

// watch fills the caches, and queues the original of whatever changes on either side.
func (s *syncer) watch(ctx context.Context) (synced []toolscache.InformerSynced) {
	var informers []toolscache.Controller
	follow := func(
		source toolscache.ListerWatcher, example runtime.Object, indexers toolscache.Indexers, handler toolscache.ResourceEventHandler,
	) toolscache.Indexer {
		store, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
			ListerWatcher: source, ObjectType: example, Indexers: indexers, Handler: handler, Transform: slim,
		})
		informers = append(informers, informer)
		return store.(toolscache.Indexer)
	}
	everywhere := func(resource string) toolscache.ListerWatcher {
		return toolscache.NewListWatchFromClient(s.inside.RESTClient(), resource, metav1.NamespaceAll, fields.Everything())
	}
	for kind, resource := range resources {
		source, example := everywhere(resource), newObject(kind)
		// Only those that pods use are read, since a cluster's Secrets can be many and large.
		if kind == workload.ConfigMap || kind == workload.Secret {
			all := s.originalsMetadata.Resource(corev1.SchemeGroupVersion.WithResource(resource))
			source, example = &toolscache.ListWatch{
				ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return all.List(ctx, o) },
				WatchFuncWithContext: all.Watch,
			}, &metav1.PartialObjectMetadata{}
		}
		indexers := toolscache.Indexers{byUse: s.usesOfOriginal}
		if kind == serviceKind {
			indexers[byNamespace] = toolscache.MetaNamespaceIndexFunc
		}
		s.inside.caches[kind] = follow(source, example, indexers, onChange(func(object metav1.Object, isGone bool) {
			s.changed(key{kind, ctrlclient.ObjectKey{Namespace: object.GetNamespace(), Name: object.GetName()}}, object, isGone)
		}))
		copies := toolscache.NewFilteredListWatchFromClient(s.hub.RESTClient(), resource, s.Namespace,
			func(o *metav1.ListOptions) { o.LabelSelector = s.Selector() })
		s.hub.caches[kind] = follow(copies, newObject(kind), copyIndexers, onChange(func(object metav1.Object, isGone bool) {
			s.changed(key{kind, virtual.Original(object)}, object, isGone)
		}))
	}
	s.namespaces = follow(everywhere("namespaces"), &corev1.Namespace{}, toolscache.Indexers{}, toolscache.ResourceEventHandlerFuncs{})
	s.nodes = follow(everywhere("nodes"), &corev1.Node{}, toolscache.Indexers{}, onChange(func(node metav1.Object, _ bool) {
		s.queue.Add(key{nodeKind, ctrlclient.ObjectKey{Name: node.GetName()}})
	}))
	events := toolscache.NewListWatchFromClient(s.hub.RESTClient(), "events", s.Namespace, fields.Everything())
	follow(events, &corev1.Event{}, toolscache.Indexers{}, s.eventRelay())
	for _, informer := range informers {
		go informer.RunWithContext(ctx)
		synced = append(synced, informer.HasSynced)
	}
	return synced
}

func onChange(changed func(object metav1.Object, isGone bool)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(added any) { changed(added.(metav1.Object), false) },
		UpdateFunc: func(before, after any) {
			if before.(metav1.Object).GetUID() != after.(metav1.Object).GetUID() {
				changed(before.(metav1.Object), true)
			}
			changed(after.(metav1.Object), false)
		},
		DeleteFunc: func(gone any) {
			if missed, isMissed := gone.(toolscache.DeletedFinalStateUnknown); isMissed {
				gone = missed.Obj
			}
			changed(gone.(metav1.Object), true)
		},
	}
}

// changed also queues a pod's node, and what a pod that has gone may have been the last to need.
func (s *syncer) changed(item key, object metav1.Object, isGone bool) {
	s.queue.Add(item)
	pod, isPod := object.(*corev1.Pod)
	if isPod && pod.Spec.NodeName != "" {
		s.queue.Add(key{nodeKind, ctrlclient.ObjectKey{Name: pod.Spec.NodeName}})
	}
	if !isPod || !isGone {
		return
	}
	isCopy := pod.Namespace == s.Namespace && pod.Name == s.nameOf(item)
	for _, use := range workload.Needs(pod) {
		if !isCopy {
			s.queue.Add(key{use.Kind, ctrlclient.ObjectKey{Namespace: pod.Namespace, Name: use.Name}})
		} else if used, exists, _ := s.hub.caches[use.Kind].GetByKey(s.Namespace + "/" + use.Name); exists {
			s.queue.Add(key{use.Kind, virtual.Original(used.(metav1.Object))})
		}
	}
}

func useKey(kind, nameOnHub string) string { return kind + "/" + nameOnHub }

func (s *syncer) usesOfOriginal(object any) (keys []string, _ error) {
	if pod, isPod := object.(*corev1.Pod); isPod {
		for _, use := range workload.Needs(pod) {
			keys = append(keys, useKey(use.Kind, s.Name(pod.Namespace, use.Name)))
		}
	}
	return keys, nil
}

var copyIndexers = toolscache.Indexers{
	byNamespace: func(object any) ([]string, error) {
		return []string{virtual.Original(object.(metav1.Object)).Namespace}, nil
	},
	byUse: func(object any) (keys []string, _ error) {
		if pod, isPod := object.(*corev1.Pod); isPod {
			for _, use := range workload.Uses(&pod.Spec) {
				keys = append(keys, useKey(use.Kind, use.Name))
			}
		}
		return keys, nil
	},
	byNode: func(object any) (nodes []string, _ error) {
		if pod, isPod := object.(*corev1.Pod); isPod && pod.Spec.NodeName != "" {
			nodes = append(nodes, pod.Spec.NodeName)
		}
		return nodes, nil
	},
}

// slim drops what is never read. A write without managedFields leaves them as they are.
func slim(object any) (any, error) {
	switch held := object.(type) {
	case *metav1.PartialObjectMetadata:
		held.ManagedFields, held.Annotations, held.Labels = nil, nil, nil
	case metav1.Object:
		held.SetManagedFields(nil)
	}
	return object, nil
}
