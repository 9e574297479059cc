package topology

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/blueprints"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/blueprint"
)

// source is all that a Topology's program is made from.
type source struct {
	// Current governs removals. Good is the version that Use last fitted. Each may be nil.
	Current   *v1alpha1.BlueprintSpec `json:"current,omitempty"`
	Good      *blueprints.Content     `json:"good,omitempty"`
	Use       *v1alpha1.Topology      `json:"use,omitempty"`
	Namespace string                  `json:"namespace"`
	Tenant    string                  `json:"tenant,omitempty"`
}

func (from source) program(removal *blueprint.Removal, filled *blueprint.Topology) *model.Program {
	// onRemove stays the default here, so any other is stored on each object and outlives the Blueprint's resource.
	program := &model.Program{Policy: model.DefaultPolicy(), Content: func() ([]byte, error) { return json.Marshal(from) }}
	if program.Renderer = filled; filled == nil {
		program.Renderer = blueprint.Leaving(from.Namespace, from.Tenant)
	}
	// While the Blueprint is missing, nothing is removed.
	program.PolicyFor = func(model.Key, model.Surroundings) model.Policy { return model.DefaultPolicy() }
	if removal != nil {
		program.PolicyFor = func(key model.Key, at model.Surroundings) model.Policy {
			policy := removal.PolicyFor(key, at)
			// What is in a member's namespace that has left the tenant is no longer the tenant's to delete.
			policy.Disowned = at.Cluster.Name != v1alpha1.Hub && at.Namespace != nil &&
				(from.Tenant == "" || v1alpha1.TenantOf(at.Namespace.Name, at.Namespace.Labels) != from.Tenant)
			return policy
		}
	}
	return program
}

// Load undoes a program's Content.
func Load(content, hashKey []byte) (*model.Program, error) {
	var from source
	if json.Unmarshal(content, &from) != nil || (from.Good == nil) != (from.Use == nil) {
		return nil, errors.New("it is damaged")
	}
	var removal *blueprint.Removal
	if from.Current != nil {
		removal = blueprint.NewRemoval(&v1alpha1.Blueprint{Spec: *from.Current})
	}
	if from.Good == nil {
		return from.program(removal, nil), nil
	}
	compiled, fault := from.Good.Compile()
	if fault != nil {
		return nil, fault
	}
	filled, err := compiled.Use(context.Background(), from.Use, from.Tenant, hashKey)
	return from.program(removal, filled), err
}
