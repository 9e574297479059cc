package blueprint

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/expr"
)

// MaxOutputBytes bounds a Topology's outputs on one cluster.
const MaxOutputBytes = 16 << 10

// outputs are spec.outputs.
type outputs struct {
	byName   map[string]expr.Node
	compiler *expr.Compiler
	uses     []expr.Use
}

func (b *Blueprint) addOutputs(in scopes, written map[string]string) (err error) {
	c := in.compiler(in.objects)
	b.outputs = outputs{byName: map[string]expr.Node{}, compiler: c}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if b.outputs.byName[name] = c.Compile(written[name], expr.FieldPlace("outputs", name)); len(c.Errors) > 0 {
			return c.Errors[0]
		}
	}
	if b.outputs.uses, err = c.Uses(rendered, live, refs); err != nil {
		return fmt.Errorf("outputs: %w", err)
	}
	return nil
}

// HasOutput reports whether there is one of a name.
func (b *Blueprint) HasOutput(name string) bool { return b.outputs.byName[name] != nil }

// Outputs has none unless the Topology has rendered.
func (e *expansion) Outputs() (all model.Outputs) {
	if !e.isWhole || len(e.outputs.byName) == 0 {
		return all
	}
	all.Values = v1alpha1.Outputs{}
	room := MaxOutputBytes
	for _, name := range slices.Sorted(maps.Keys(e.outputs.byName)) {
		value, err := e.known(e.outputs.byName[name], e.everything())
		if value == (expr.None{}) {
			value = nil
		}
		encoded, _ := json.Marshal(value) // An expression yields only what JSON can hold.
		if err == nil && len(name)+len(encoded) > room {
			err = fmt.Errorf("%s: the outputs pass the limit of %d KiB", expr.FieldPlace("outputs", name), MaxOutputBytes>>10)
		}
		switch unknown, isUnknown := errors.AsType[*expr.UnknownError](err); {
		case err == nil:
			all.Values[name], room = apiextensionsv1.JSON{Raw: encoded}, room-len(name)-len(encoded)
		case all.Fault != nil && all.Fault.Reason == v1alpha1.ReasonInvalid:
		case !isUnknown:
			all.Fault = model.Faultf(v1alpha1.ReasonInvalid, "%s", words.Sentence(err.Error()))
		case all.Fault == nil:
			all.Fault = model.Faultf(v1alpha1.ReasonWaiting, "The output %s waits for %s", name, words.Sentence(awaited(unknown, false)))
		}
	}
	return all
}
