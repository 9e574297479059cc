package pick

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
)

// Rules are a compiled targets.clusters that has a pick.
type Rules struct {
	Count int
	// digest leaves out what can change without a new choice among the clusters that stay candidates.
	digest    string
	selection *render.Selection
	spreadBy  []string
	require   expr.Condition
	prefer    []preference
}

type preference struct {
	weight   int
	selector labels.Selector
}

// Compile takes a selection that has a pick.
func Compile(from *v1alpha1.Selection) (_ *Rules, err error) {
	pick := from.Pick
	r := &Rules{Count: int(pick.Count), spreadBy: pick.SpreadBy}
	r.digest = model.Digest(nil, v1alpha1.Pick{SpreadBy: pick.SpreadBy, Require: pick.Require, Prefer: pick.Prefer})[:12]
	if r.selection, err = render.NewSelection(from); err != nil {
		return nil, fmt.Errorf("targets.clusters: %w", err)
	}
	for i, preferred := range pick.Prefer {
		selector, err := metav1.LabelSelectorAsSelector(preferred.Selector.Standard())
		if err != nil {
			return nil, fmt.Errorf("targets.clusters.pick.prefer[%d]: %w", i, err)
		}
		r.prefer = append(r.prefer, preference{int(preferred.Weight), selector})
	}
	if pick.Require == "" {
		return r, nil
	}
	env, err := environment()
	if err == nil {
		r.require, err = expr.NewCondition(env, pick.Require)
	}
	if err != nil {
		return nil, fmt.Errorf("targets.clusters.pick.require: %w. It is CEL, such as %s", cmp.Or(errors.Unwrap(err), err),
			`cluster.properties.nodes >= 3 && cluster.properties.memory >= quantity("64Gi").asInteger()`)
	}
	return r, nil
}

// environment is typed, so that a misspelt field is an error and not a fleet with no candidates.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	base, err := expr.BaseEnvironment()
	if err != nil {
		return nil, err
	}
	object := func(name string, types map[string]*apiservercel.DeclType) *apiservercel.DeclType {
		fields := map[string]*apiservercel.DeclField{}
		for field, of := range types {
			fields[field] = apiservercel.NewDeclField(field, of, true, nil, nil)
		}
		return apiservercel.NewObjectType(name, fields)
	}
	text, number := apiservercel.StringType, apiservercel.IntType
	texts := apiservercel.NewMapType(text, text, -1)
	properties := object("Properties", map[string]*apiservercel.DeclType{"nodes": number, "cpu": apiservercel.DoubleType, "memory": number})
	cluster := object("Cluster", map[string]*apiservercel.DeclType{"name": text, "labels": texts, "annotations": texts, "properties": properties})
	options, err := apiservercel.NewDeclTypeProvider(cluster).EnvOptions(base.CELTypeProvider())
	if err != nil {
		return nil, err
	}
	return base.Extend(append(options, cel.Variable("cluster", cluster.CelType()))...)
})

func (r *Rules) meets(cluster fleet.Cluster) (bool, error) {
	if r.require == nil {
		return true, nil
	}
	facts := map[string]any{"name": cluster.Name, "labels": cluster.Labels, "annotations": cluster.Annotations}
	if size := cluster.Properties; size != nil {
		facts["properties"] = map[string]any{"nodes": size.Nodes, "cpu": size.CPU.AsApproximateFloat64(), "memory": size.Memory.Value()}
	}
	return r.require(map[string]any{"cluster": facts})
}

func (r *Rules) weigh(cluster fleet.Cluster) (weight int) {
	for _, preferred := range r.prefer {
		if preferred.selector.Matches(labels.Set(cluster.Labels)) {
			weight += preferred.weight
		}
	}
	return weight
}
