package controlplane

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// These say, on a control plane's namespace, what its data was made for. The first has the UID of the
// VirtualCluster's own namespace, so that retained data goes to no later namesake.
const homeAnnotation, rangeAnnotation, minorAnnotation = "tenure.dev/home-uid", "tenure.dev/service-cidr", "tenure.dev/kubernetes-minor"

func minorOf(release string) string { return strings.Split(release, ".")[1] }

// CheckHome refuses a control plane's namespace that was made for an earlier namespace of the home's name.
func CheckHome(plane *corev1.Namespace, home types.UID) error {
	if plane.Annotations[homeAnnotation] == string(home) {
		return nil
	}
	return model.Faultf(v1alpha1.ReasonNotTakenOver, "The namespace %s was not made for this one, and may hold another's data. "+
		"Pick another name, or have an admin delete it or annotate it with %s=%s.", plane.Name, homeAnnotation, home)
}

// CheckData refuses data that the plane could not use. Kubernetes reads that of its own minor release and the one before.
func (p *Plane) CheckData(annotations map[string]string) error {
	had, known := strconv.Atoi(annotations[minorAnnotation])
	wants, _ := strconv.Atoi(minorOf(p.Version.KubernetesVersion)) // The schema checks it.
	if known != nil || annotations[rangeAnnotation] == p.Spec.ServiceCIDR && (wants == had || wants == had+1) {
		return nil //nolint:nilerr // With no annotation there is no data.
	}
	return model.Faultf(v1alpha1.ReasonInvalid, "The data retained under this name is from Kubernetes 1.%d with the serviceCIDR %s. "+
		"Make the cluster again with those or the next minor release, pick another name, "+
		"or have an admin delete the namespace %s.", had, annotations[rangeAnnotation], p.Namespace)
}
