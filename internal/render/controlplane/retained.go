package controlplane

import (
	"encoding/json"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// These say, on a control plane's namespace, what its data was made for. The first has the UID of the
// VirtualCluster's own namespace, so that retained data goes to no later namesake.
const homeAnnotation, rangeAnnotation, minorAnnotation = "tenure.dev/home-uid", "tenure.dev/service-cidr", "tenure.dev/kubernetes-minor"

// MinorOf returns 34 for v1.34.2, and 0 for what is no release.
func MinorOf(release string) int {
	parsed, err := version.ParseGeneric(release)
	if err != nil {
		return 0
	}
	return int(parsed.Minor())
}

// Annotations are those of the control plane's namespace.
func (p *Plane) Annotations() map[string]string {
	annotations := map[string]string{homeAnnotation: string(p.HomeUID), rangeAnnotation: p.Spec.ServiceCIDR, minorAnnotation: strconv.Itoa(p.DataMinor)}
	if p.Record != (Record{Etcd: unrecordedEtcd(p.DataMinor), IsInferred: true}) {
		encoded, _ := json.Marshal(p.Record) // It is plain data.
		annotations[recordAnnotation] = string(encoded)
	}
	return annotations
}

// CheckHome refuses a control plane's namespace that was made for an earlier namespace of the home's name.
func CheckHome(plane *corev1.Namespace, home types.UID) error {
	if plane.Annotations[homeAnnotation] == string(home) {
		return nil
	}
	return model.Faultf(v1alpha1.ReasonNotTakenOver, "The namespace %s was not made for this one, and may hold another's data. "+
		"Pick another name, or have an admin delete it or annotate it with %s=%s.", plane.Name, homeAnnotation, home)
}

// EtcdBehind is the best guess at the etcd of data that has no record: what its Deployment runs, or else what its own release is given.
func EtcdBehind(annotations map[string]string, deployment *appsv1.Deployment, version v1alpha1.ClusterVersionSpec) int {
	if image := ImageOf(deployment, "etcd"); image != "" || annotations[minorAnnotation] != strconv.Itoa(MinorOf(version.KubernetesVersion)) {
		return EtcdOfImage(image)
	}
	return EtcdOfImage(version.Etcd.Image)
}

// CheckData refuses data that the plane could not use. Kubernetes reads that of its own minor release and the one before.
func (p *Plane) CheckData(annotations map[string]string) error {
	had, known := strconv.Atoi(annotations[minorAnnotation])
	wants := p.DataMinor
	if known != nil || annotations[rangeAnnotation] == p.Spec.ServiceCIDR && (wants == had || wants == had+1) {
		return nil //nolint:nilerr // With no annotation there is no data.
	}
	return model.Faultf(v1alpha1.ReasonInvalid, "The data retained under this name is from Kubernetes 1.%d with the serviceCIDR %s. "+
		"Make the cluster again with those or the next minor release, pick another name, "+
		"or have an admin delete the namespace %s.", had, annotations[rangeAnnotation], p.Namespace)
}
