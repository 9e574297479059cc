package builtin

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/tenure/tenure/api/v1alpha1"
)

const admissionGroup = "admissionregistration.k8s.io"

// Kinds that get special treatment.
var (
	Secret      = schema.GroupKind{Kind: "Secret"}
	Namespace   = schema.GroupKind{Kind: "Namespace"}
	Pod         = schema.GroupKind{Kind: "Pod"}
	Service     = schema.GroupKind{Kind: "Service"}
	Job         = schema.GroupKind{Group: "batch", Kind: "Job"}
	Volume      = schema.GroupKind{Kind: "PersistentVolume"}
	Claim       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	ClusterRole = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	CRD         = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

	ValidatingPolicy  = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingAdmissionPolicy"}
	ValidatingBinding = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingAdmissionPolicyBinding"}
	MutatingBinding   = schema.GroupKind{Group: admissionGroup, Kind: "MutatingAdmissionPolicyBinding"}
	MutatingPolicy    = schema.GroupKind{Group: admissionGroup, Kind: "MutatingAdmissionPolicy"}
)

// CRDResource addresses CustomResourceDefinitions.
var CRDResource = schema.GroupVersionResource{Group: CRD.Group, Version: "v1", Resource: "customresourcedefinitions"}

// HoldsData reports whether deleting an object of this kind destroys other objects or stored data.
func HoldsData(kind schema.GroupKind) bool {
	return kind == Namespace || kind == CRD || kind == Volume || kind == Claim
}

// IsInert reports whether objects of this kind are only read, so that no finalizer on one has anything to clean up.
func IsInert(kind schema.GroupKind) bool {
	return kind.Group == ClusterRole.Group || kind.Kind == "NetworkPolicy" && kind.Group == "networking.k8s.io" ||
		kind.Group == "" && slices.Contains([]string{"ResourceQuota", "LimitRange", "ConfigMap", "Secret"}, kind.Kind)
}

// Guardable is false for admission's own configuration, which the server shows to no policy.
func Guardable(kind schema.GroupKind) bool {
	return kind.Group != admissionGroup || kind.Kind == "ValidatingWebhookConfiguration" || kind.Kind == "MutatingWebhookConfiguration"
}

// Ranks is the number of values that Rank takes.
const Ranks = 3

// Rank orders kinds: lower ranks are placed first and removed last.
func Rank(kind schema.GroupKind) int {
	switch kind {
	case CRD, Namespace:
		return 0
	case ValidatingPolicy, MutatingPolicy:
		return 1
	}
	return 2
}

// Restraint is equal for kinds whose objects forbid something together, and empty for all others.
// Removing one of them before its replacement is in place would open a gap.
func Restraint(kind schema.GroupKind) string {
	switch {
	case kind.Group == admissionGroup:
		return strings.TrimSuffix(kind.Kind, "Binding")
	case kind == schema.GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}, kind.Group == "" &&
		(kind.Kind == "ResourceQuota" || kind.Kind == "LimitRange"):
		return kind.Kind
	}
	return ""
}

// AlsoAllows is true for a Restraint of which one more can let more through.
func AlsoAllows(kind schema.GroupKind) bool { return Restraint(kind) == "NetworkPolicy" }

// EnforcementLag is how long a server may take to enforce an admission policy that it has accepted.
const EnforcementLag = 2 * time.Second

// IsOwnGroup is true for the API groups that the server itself has, and that no CRD can add to.
func IsOwnGroup(group string) bool {
	return group == CRD.Group || group != v1alpha1.Group && scheme.Scheme.IsGroupRegistered(group)
}
