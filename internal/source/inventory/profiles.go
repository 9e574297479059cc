package inventory

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/tenure/tenure/api/v1alpha1"
)

var clusterProfile = custom{schema.GroupKind{Group: "multicluster.x-k8s.io", Kind: "ClusterProfile"}, "clusterprofiles", []string{"v1alpha1", "v1alpha2"}}

func (r *namespaceReader) profiles(ctx context.Context, providers []v1alpha1.AccessProvider) (entries []Entry, _ error) {
	profiles, err := r.list(ctx, clusterProfile)
	for _, profile := range profiles {
		entries = append(entries, fromProfile(profile, providers))
	}
	return entries, err
}

func fromProfile(object *unstructured.Unstructured, providers []v1alpha1.AccessProvider) Entry {
	var profile struct {
		Status struct {
			AccessProviders []clientv1.NamedCluster `json:"accessProviders"`
			// CredentialProviders is the older name, which only v1alpha1 has. So that version is read first.
			CredentialProviders []clientv1.NamedCluster `json:"credentialProviders"`
		} `json:"status"`
	}
	entry := entryOf(object)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &profile) != nil {
		entry.Problem = "Its status.accessProviders cannot be read."
		return entry
	}
	offered := slices.Concat(profile.Status.AccessProviders, profile.Status.CredentialProviders)
	for _, provider := range providers {
		if i := slices.IndexFunc(offered, func(access clientv1.NamedCluster) bool { return access.Name == provider.Name }); i >= 0 {
			entry.connectBy(offered[i].Cluster, clientv1.AuthInfo{Exec: &clientv1.ExecConfig{
				APIVersion: provider.APIVersion, Command: provider.Command, Args: provider.Args, ProvideClusterInfo: true,
			}})
			return entry
		}
	}
	entry.IsUnborn, entry.Problem = len(offered) == 0, "Its status.accessProviders names none of the MemberSource's providers."
	return entry
}
