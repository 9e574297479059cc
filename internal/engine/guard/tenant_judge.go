package guard

import (
	"cmp"
	"slices"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"k8s.io/apiserver/pkg/cel/lazy"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/cel"
)

// Judge runs the expressions of tenants' rules on objects that exist, so that what is reported is what would be refused.
type Judge struct {
	programs map[string]celgo.Program
	kinds    map[int][]string
}

// NewJudge takes what TenantRules does.
func NewJudge(defaults model.Defaults, fills bool) (*Judge, error) {
	env, err := celgo.NewEnv(celgo.OptionalTypes(), ext.Strings())
	if err != nil {
		return nil, err
	}
	j := &Judge{programs: map[string]celgo.Program{}, kinds: map[int][]string{}}
	for _, v := range judgement(defaults, filledIn(fills, v1alpha1.RuleDeny)) {
		// They are not type-checked, so that the authorizer, which is never reached here, need not be declared.
		parsed, issues := env.Parse(v.value.String())
		if issues.Err() != nil {
			return nil, issues.Err()
		}
		if j.programs[v.name], err = env.Program(parsed); err != nil {
			return nil, err
		}
	}
	for _, c := range ruleChecks(defaults, cel.False) {
		j.kinds[c.field] = append(j.kinds[c.field], c.kinds...)
	}
	return j, nil
}

// Limits are one tenant's rules, as a Judge takes them.
type Limits struct {
	tenant, row string
	warns       bool
}

// Warns is true if nothing keeps new violations out.
func (l Limits) Warns() bool { return l.warns }

// LimitsOf is false for a tenant that has no rule.
func LimitsOf(tenant *v1alpha1.Tenant) (Limits, bool) {
	rules := cmp.Or(tenant.Spec.Rules, &v1alpha1.TenantRules{})
	row := limitsRow(&v1alpha1.Tenant{Spec: v1alpha1.TenantSpec{Rules: rules}}, cmp.Or(rules.Action, v1alpha1.RuleDeny))
	return Limits{tenant.Name, row, rules.Action == v1alpha1.RuleWarn}, row != ""
}

// Concerns reports whether any of the rules is about a kind.
func (j *Judge) Concerns(limits Limits, kind string) bool {
	for i, allowed := range strings.Split(limits.row, ";") {
		if allowed != unlimited && slices.Contains(j.kinds[i], kind) {
			return true
		}
	}
	return false
}

// Refusal is empty for an object that keeps to the rules. A pod counts as made by a controller, as nothing says who made it.
func (j *Judge) Refusal(limits Limits, kind string, object map[string]any) (string, error) {
	request := map[string]any{"kind": map[string]any{"kind": kind}, "userInfo": map[string]any{"username": controllerManager}}
	return j.refusal(limits, map[string]any{"object": object, "oldObject": nil, "request": request})
}

func (j *Judge) refusal(limits Limits, input map[string]any) (string, error) {
	variables := lazy.NewMapValue(types.MapType)
	input["variables"] = variables
	variables.Append("tenant", func(*lazy.MapValue) ref.Val { return types.String(limits.tenant) })
	variables.Append("row", func(*lazy.MapValue) ref.Val {
		return types.DefaultTypeAdapter.NativeToValue(strings.Split(limits.row, ";"))
	})
	for name, program := range j.programs {
		variables.Append(name, func(*lazy.MapValue) ref.Val {
			value, _, err := program.Eval(input)
			if err != nil {
				return types.WrapErr(err)
			}
			return value
		})
	}
	result := variables.Get(types.String("refusal"))
	err, _ := result.(error)
	text, _ := result.Value().(string)
	return text, err
}
