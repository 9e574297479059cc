package marks

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
)

// SchemaAnnotation numbers Tenure's own CRDs.
const SchemaAnnotation = "tenure.dev/schema"

// SchemaOf is 0 for the first release, which had no number, and for a CRD of another group.
func SchemaOf(crd metav1.Object) int {
	if _, group, _ := strings.Cut(crd.GetName(), "."); group != v1alpha1.Group {
		return 0
	}
	number, _ := strconv.Atoi(crd.GetAnnotations()[SchemaAnnotation])
	return number
}
