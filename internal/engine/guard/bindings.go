package guard

import (
	admission "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model/cel"
)

// podBindings matches both ways to bind a Pod. The server copies a Binding's labels and annotations to the Pod.
func podBindings() admission.NamedRuleWithOperations {
	rule := requests(schema.GroupVersionResource{Version: "*", Resource: "pods/binding"}, admission.Create)
	rule.Resources = append(rule.Resources, "bindings")
	return rule
}

var isBinding = cel.Code(`request.kind.kind == "Binding"`)

// carries is true for a Binding with one of these labels or annotations, or with nil any that the server did not add.
func carries(group cel.Expr, keys []string) cel.Expr {
	condition := cel.Code(`!k.startsWith("topology.kubernetes.io/")`)
	if keys != nil {
		condition = cel.Code("k in $1", cel.Texts(keys))
	}
	return cel.Code("dyn(object.metadata.?$1.orValue({})).exists(k, $2)", group, condition)
}
