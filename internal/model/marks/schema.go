package marks

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SchemaAnnotation numbers Tenure's own CRDs.
const SchemaAnnotation = "tenure.dev/schema"

// SchemaOf is 0 for the first release, which had no number, and for any other object.
func SchemaOf(crd metav1.Object) int {
	number, _ := strconv.Atoi(crd.GetAnnotations()[SchemaAnnotation])
	return number
}
