// Package v1alpha1 holds the types of the tenure.dev API group.
//
// +kubebuilder:object:generate=true
// +groupName=tenure.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// Group is the API group.
	Group = "tenure.dev"
	// SystemNamespace is Tenure's own namespace.
	SystemNamespace = "tenure-system"
	// Hub is the name of the cluster that Tenure runs against.
	Hub = "hub"
	// ControlPlanePrefix starts the name of the namespace of each virtual cluster's control plane.
	ControlPlanePrefix = "tenure-vc-"
	// Finalizer keeps an owner until its objects are deleted or released.
	Finalizer = "tenure.dev/objects"
	// ShardLabel on an owner names the controller that reconciles it. Without it, that is the one with no --shard.
	ShardLabel = "tenure.dev/shard"
)

// GroupVersion is the group and version of these types.
var GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Placement{}, &PlacementList{},
		&MemberCluster{}, &MemberClusterList{},
		&MemberSource{}, &MemberSourceList{},
		&NamespaceRequest{}, &NamespaceRequestList{},
		&Tenant{}, &TenantList{},
		&TenantClass{}, &TenantClassList{},
		&Bundle{}, &BundleList{},
		&ClusterVersion{}, &ClusterVersionList{},
		&VirtualCluster{}, &VirtualClusterList{},
		&FieldLock{}, &FieldLockList{},
		&Blueprint{}, &BlueprintList{},
		&Topology{}, &TopologyList{},
		&TenantPlacement{}, &TenantPlacementList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
