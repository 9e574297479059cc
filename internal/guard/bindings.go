package guard

import (
	"fmt"

	admission "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/fieldpath"
)

// podBindings matches both ways to bind a Pod. The server copies a Binding's labels and annotations to the Pod.
func podBindings() admission.NamedRuleWithOperations {
	rule := requests(schema.GroupVersionResource{Version: "*", Resource: "pods/binding"}, admission.Create)
	rule.Resources = append(rule.Resources, "bindings")
	return rule
}

const isBinding = `request.kind.kind == "Binding"`

// carries is true for a Binding with one of these labels or annotations, or with nil any that the server did not add.
func carries(group string, keys []string) string {
	condition := `!k.startsWith("topology.kubernetes.io/")`
	if keys != nil {
		condition = "k in " + fieldpath.Literals(keys)
	}
	return fmt.Sprintf("dyn(object.metadata.?%s.orValue({})).exists(k, %s)", group, condition)
}
