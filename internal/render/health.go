package render

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/lru"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/expr"
)

// healthCheck is an entry of policy.health. It holds only text, so that policies can be compared.
type healthCheck struct{ ready, failed string }

var healthEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	base, err := expr.BaseEnvironment()
	if err != nil {
		return nil, err
	}
	return base.Extend(cel.Variable("self", cel.DynType), cel.Variable("object", cel.DynType),
		cel.Variable("metadata", cel.DynType), cel.Variable("spec", cel.DynType), cel.Variable("status", cel.DynType))
})

var compiledChecks = lru.New(256)

func compileCheck(source string) (expr.Condition, error) {
	if known, found := compiledChecks.Get(source); found {
		return known.(expr.Condition), nil
	}
	env, err := healthEnvironment()
	if err != nil {
		return nil, err
	}
	condition, err := expr.NewCondition(env, source)
	if err == nil {
		compiledChecks.Add(source, condition)
	}
	return condition, err
}

// JudgeOf returns the last check that is for a kind, or nil.
func JudgeOf(checks []v1alpha1.HealthCheck, kind schema.GroupKind) (judge model.Judge, err error) {
	for i, check := range checks {
		if schema.FromAPIVersionAndKind(check.APIVersion, "").Group != kind.Group || !strings.EqualFold(check.Kind, kind.Kind) {
			continue
		}
		found := healthCheck{check.Ready, cmp.Or(check.Failed, "false")}
		if _, err := compileCheck(found.ready); err != nil {
			return nil, fmt.Errorf("policy.health[%d].ready: %w", i, err)
		}
		if _, err := compileCheck(found.failed); err != nil {
			return nil, fmt.Errorf("policy.health[%d].failed: %w", i, err)
		}
		judge = found
	}
	return judge, nil
}

// Unseen is health unless an object's status is of an earlier generation.
func Unseen(live map[string]any) model.Sickness {
	observed, isObserved, _ := unstructured.NestedInt64(live, "status", "observedGeneration")
	if isObserved && observed < (&unstructured.Unstructured{Object: live}).GetGeneration() {
		return model.Sickness{Why: "its controller has not seen its last change"}
	}
	return model.Sickness{}
}

// Judge never repeats the error of an expression, which can quote the object.
func (c healthCheck) Judge(live map[string]any) model.Sickness {
	if unseen := Unseen(live); unseen.Why != "" {
		return unseen
	}
	variables := map[string]any{"self": live, "object": live}
	for _, part := range []string{"metadata", "spec", "status"} {
		if variables[part] = live[part]; live[part] == nil {
			variables[part] = map[string]any{}
		}
	}
	holds := func(source string) (bool, error) {
		condition, err := compileCheck(source)
		if err != nil {
			return false, err
		}
		return condition(variables)
	}
	if failed, _ := holds(c.failed); failed { // A field that is missing is no failure.
		return model.Sickness{Why: "policy.health finds that it has failed: " + c.failed, Failed: true}
	}
	switch ready, err := holds(c.ready); {
	case err != nil:
		return model.Sickness{Why: "policy.health waits for this, which reads a missing field or does not yield true or false: " + c.ready}
	case !ready:
		return model.Sickness{Why: "policy.health waits for: " + c.ready}
	}
	return model.Sickness{}
}
