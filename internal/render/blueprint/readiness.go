package blueprint

import (
	"errors"
	"maps"

	"github.com/google/cel-go/cel"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
)

// readyWhen is a resource's own test of health.
type readyWhen struct {
	// shown is how a message names it.
	shown    string
	holds    expr.Condition
	compiler *expr.Compiler
}

func compileReadyWhen(in scopes, source string, item []cel.EnvOption) (*readyWhen, error) {
	env, err := in.settings.Extend(append(item, cel.Variable("self", cel.DynType))...)
	if err != nil {
		return nil, err
	}
	test := &readyWhen{shown: source, compiler: in.compiler(env)}
	test.holds, err = test.compiler.Condition(source, "readyWhen")
	return test, err
}

// readiness is a readyWhen with the variables of one object.
type readiness struct {
	test      *readyWhen
	variables map[string]any
}

// Judge never repeats the error of an expression, which can quote the object.
func (r readiness) Judge(object map[string]any) model.Sickness {
	if unseen := render.Unseen(object); unseen.Why != "" {
		return unseen
	}
	variables := maps.Clone(r.variables)
	variables["self"] = object
	switch isReady, err := r.test.holds(variables); {
	case errors.Is(err, expr.ErrNotBoolean):
		return model.Sickness{Why: "readyWhen does not yield true or false: " + r.test.shown, Failed: true}
	case err != nil:
		return model.Sickness{Why: "readyWhen waits for a field that is missing, or of another type: " + r.test.shown}
	case !isReady:
		return model.Sickness{Why: "readyWhen waits for " + r.test.shown}
	}
	return model.Sickness{}
}

// completion is for a Job that others wait for. To kstatus it is enough that one has started.
type completion struct{}

func (completion) Judge(job map[string]any) model.Sickness {
	switch finished, failed, _ := builtin.JobState(job); {
	case failed:
		return model.Sickness{Why: "it has failed", Failed: true}
	case !finished:
		return model.Sickness{Why: "it has not completed"}
	}
	return model.Sickness{}
}

// join gives an object its place among the others. The test may be nil.
func (s *step) join(object *model.Object, test model.Judge) {
	object.Interest, object.Sequence = s.interest, s.sequence
	if test == nil && s.interest != model.NoInterest && object.GroupKind == builtin.Job && object.Policy.Judge == nil {
		test = completion{}
	}
	if test != nil {
		policy := *object.Policy
		policy.ReadyWhen, object.Policy = test, &policy
	}
}
