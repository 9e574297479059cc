package inventory

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/cluster/cache"
)

var capiCluster = custom{schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Cluster"}, "clusters", []string{"v1beta2", "v1beta1"}}

func (r *namespaceReader) clusterAPI(ctx context.Context) ([]Entry, error) {
	const suffix, key = "-kubeconfig", "value"
	clusters, err := r.list(ctx, capiCluster)
	if err != nil || len(clusters) == 0 {
		return nil, err
	}
	entries, bySecret := make([]Entry, len(clusters)), map[string]*Entry{}
	for i, cluster := range clusters {
		name := cluster.GetName() + suffix
		entries[i], bySecret[name] = entryOf(cluster), &entries[i]
		entries[i].IsUnborn, entries[i].Problem = true, fmt.Sprintf("Its Secret %s does not exist.", name)
		r.interests = append(r.interests, cache.Interest{Kind: secretKind, Namespace: r.namespace, Name: name})
	}
	return entries, r.eachSecret(ctx, labels.Everything(), func(secret *corev1.Secret) {
		entry := bySecret[secret.Name]
		if entry == nil {
			return
		}
		if entry.Kubeconfig, entry.IsUnborn, entry.Problem = secret.Data[key], false, ""; len(entry.Kubeconfig) == 0 {
			entry.Problem = fmt.Sprintf("Its Secret %s has nothing under the key %s.", secret.Name, key)
		}
	})
}
