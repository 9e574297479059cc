package guard

import (
	admission "k8s.io/api/admissionregistration/v1"

	"github.com/tenure/tenure/internal/model/cel"
)

// What the server gives each expression.
var (
	oldObject, newObject, itsNamespace = cel.Code("oldObject"), cel.Code("object"), cel.Code("dyn(namespaceObject)")
	username, groups                   = cel.Code("request.userInfo.username"), cel.Code("request.userInfo.?groups.orValue([])")
	labelsField, annotationsField      = cel.Code("labels"), cel.Code("annotations")
)

func dyn(value cel.Expr) cel.Expr { return cel.Code("dyn($1)", value) }

func metadataValue(object, field cel.Expr, key string) cel.Expr {
	return cel.Code(`dyn($1.metadata.?$2.orValue({}))[?$3].orValue("")`, object, field, cel.Text(key))
}

func label(object cel.Expr, key string) cel.Expr { return metadataValue(object, labelsField, key) }

func annotation(object cel.Expr, key string) cel.Expr {
	return metadataValue(object, annotationsField, key)
}

// variable is one of a policy's. Read it as dyn(variables).name. Servers up to 1.35 keep the types of all policies'
// variables in one map with no lock, and crash if a request looks one up while another policy is being compiled.
type variable struct {
	name  string
	value cel.Expr
}

func variablesOf(all []variable) (converted []admission.Variable) {
	for _, v := range all {
		converted = append(converted, admission.Variable{Name: v.name, Expression: v.value.String()})
	}
	return converted
}

// validation refuses a request unless it holds. The refusal is explain if that is set and works, and else message.
type validation struct {
	holds, explain cel.Expr
	message        string
}

func (v validation) converted() admission.Validation {
	return admission.Validation{Expression: v.holds.String(), MessageExpression: v.explain.String(), Message: v.message}
}
