package builtin

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ServiceAccount is the kind that workloads run as.
var ServiceAccount = account

// Workloads are the kinds that run pods for as long as they exist.
var Workloads = []schema.GroupKind{deployment, statefulSet, daemonSet, {Group: "apps", Kind: "ReplicaSet"}, Pod}

// RunsPods is true for the kinds whose pods can say why they are not healthy.
func RunsPods(kind schema.GroupKind) bool { return kind == Job || slices.Contains(Workloads, kind) }

// IsCustom is true for the kinds that a CRD or an aggregated server adds.
func IsCustom(kind schema.GroupKind) bool { return kind != APIService && !IsOwnGroup(kind.Group) }

// ServesOperators is true for the kinds that an operator needs while it finalizes its custom resources.
func ServesOperators(kind schema.GroupKind) bool {
	return slices.Contains(Workloads, kind) || kind.Group == ClusterRole.Group || kind == APIService ||
		kind.Group == "" && slices.Contains([]string{"ServiceAccount", "Service", "Secret", "ConfigMap", "Namespace"}, kind.Kind)
}
