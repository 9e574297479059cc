package builtin

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model/fieldpath"
)

// ServerSet are the fields that no manifest can declare.
var ServerSet = fieldpath.MustParse(
	"status", "metadata.uid", "metadata.resourceVersion", "metadata.generation", "metadata.creationTimestamp",
	"metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds", "metadata.managedFields",
	"metadata.selfLink", "metadata.generateName", "metadata.ownerReferences")

// Finalizers are always free for others to add and remove.
var Finalizers = fieldpath.Fields("metadata", "finalizers")

var (
	deployment  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	daemonSet   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	statefulSet = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	account     = schema.GroupKind{Kind: "ServiceAccount"}
)

const (
	restartedAt        = `spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]`
	templateGeneration = `metadata.annotations["deprecated.daemonset.template.generation"]`
)

var counters = map[schema.GroupKind][]fieldpath.Path{
	deployment: fieldpath.MustParse(`metadata.annotations["deployment.kubernetes.io/revision"]`),
	daemonSet:  fieldpath.MustParse(templateGeneration),
}

var restart = map[schema.GroupKind][]fieldpath.Path{
	deployment:  fieldpath.MustParse(restartedAt),
	statefulSet: fieldpath.MustParse(restartedAt),
	daemonSet:   fieldpath.MustParse(restartedAt, templateGeneration),
}

// Restart returns the fields that kubectl rollout restart changes.
func Restart(kind schema.GroupKind) []fieldpath.Path { return restart[kind] }

var allocated = map[schema.GroupKind][]fieldpath.Path{
	Service: fieldpath.MustParse("spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies",
		"spec.healthCheckNodePort", "spec.ports[*].nodePort"),
	account:   fieldpath.MustParse("secrets"),
	Namespace: fieldpath.MustParse("spec", `metadata.labels["kubernetes.io/metadata.name"]`),
	Pod:       fieldpath.MustParse("spec.nodeName"),
	Volume:    fieldpath.MustParse("spec.claimRef", `metadata.annotations["pv.kubernetes.io/bound-by-controller"]`),
	Claim: fieldpath.MustParse("spec.volumeName",
		`metadata.annotations["pv.kubernetes.io/bind-completed"]`, `metadata.annotations["pv.kubernetes.io/bound-by-controller"]`,
		`metadata.annotations["volume.kubernetes.io/selected-node"]`, `metadata.annotations["volume.kubernetes.io/storage-provisioner"]`,
		`metadata.annotations["volume.beta.kubernetes.io/storage-provisioner"]`),
	Job: fieldpath.MustParse("spec.selector",
		`metadata.labels["controller-uid"]`, `metadata.labels["job-name"]`,
		`metadata.labels["batch.kubernetes.io/controller-uid"]`, `metadata.labels["batch.kubernetes.io/job-name"]`,
		`spec.template.metadata.labels["controller-uid"]`, `spec.template.metadata.labels["job-name"]`,
		`spec.template.metadata.labels["batch.kubernetes.io/controller-uid"]`, `spec.template.metadata.labels["batch.kubernetes.io/job-name"]`),
}

var (
	aggregationRule = fieldpath.Fields("aggregationRule")
	aggregatedRules = fieldpath.MustParse("rules")
	manualSelector  = fieldpath.Fields("spec", "manualSelector")
	clusterIP       = fieldpath.Fields("spec", "clusterIP")
	secretType      = fieldpath.Fields("type")
	accountToken    = fieldpath.MustParse("data", `metadata.annotations["kubernetes.io/service-account.uid"]`)
	storageClass    = fieldpath.Fields("spec", "storageClassName")
)

// Overwritten returns the fields that Kubernetes overwrites, whatever the manifest says.
func Overwritten(kind schema.GroupKind, object map[string]any) []fieldpath.Path {
	if kind == ClusterRole && aggregationRule.First(object) != nil {
		return aggregatedRules
	}
	return counters[kind]
}

// Allocated returns the fields that the object's own cluster fills in, and that a copy leaves behind.
func Allocated(kind schema.GroupKind, object map[string]any) []fieldpath.Path {
	paths := slices.Concat(allocated[kind], restart[kind], reported[kind], Overwritten(kind, object), []fieldpath.Path{Finalizers})
	switch {
	case kind == Secret && secretType.First(object) == "kubernetes.io/service-account-token":
		return append(paths, accountToken...)
	case kind == Job && manualSelector.First(object) == true:
		return []fieldpath.Path{Finalizers}
	case kind == Service && clusterIP.First(object) == "None":
		return slices.DeleteFunc(paths, func(path fieldpath.Path) bool { return path.String() == clusterIP.String() })
	}
	return paths
}

// LeftToCluster returns the fields that are no difference unless a manifest declares them.
func LeftToCluster(kind schema.GroupKind, object map[string]any) []fieldpath.Path {
	if kind == Claim {
		return append(Allocated(kind, object), storageClass)
	}
	return Allocated(kind, object)
}

// AsStored follows a Secret's stringData to data.
func AsStored(kind schema.GroupKind, path fieldpath.Path) fieldpath.Path {
	if kind == Secret && path[0].Field == "stringData" {
		return slices.Concat(fieldpath.Fields("data"), path[1:])
	}
	return path
}

// exclusive are the fields whose value only one object at a time can have.
var exclusive = map[schema.GroupKind][][]fieldpath.Path{
	Service: {
		fieldpath.MustParse("spec.clusterIP", "spec.clusterIPs"),
		fieldpath.MustParse("spec.ports[*].nodePort", "spec.healthCheckNodePort"),
	},
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}: {fieldpath.MustParse("globalDefault")},
}

// Beside returns a manifest without the values that the object which it is to replace still holds,
// so that a dry run can create it beside that one.
func Beside(kind schema.GroupKind, manifest, replaced map[string]any) map[string]any {
	manifest = runtime.DeepCopyJSON(manifest)
	for _, pool := range exclusive[kind] {
		var held []any
		for _, path := range pool {
			held = append(held, path.Read(replaced)...)
		}
		for _, path := range pool {
			path.RemoveIf(manifest, func(value any) bool {
				return value != "None" && slices.ContainsFunc(held, func(other any) bool { return reflect.DeepEqual(value, other) })
			})
		}
	}
	return manifest
}
