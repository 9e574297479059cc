package staged

import (
	"encoding/json"
	"errors"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/rollout"
	"github.com/tenure/tenure/internal/model"
)

// stored is what a program is compiled from in another process.
type stored struct {
	Newest json.RawMessage `json:"newest"`
	// Held is set while an owner is deleted, for a cluster that its newest revision had not reached.
	Held json.RawMessage `json:"held,omitempty"`
}

func programOf(version *rollout.Revision) *model.Program {
	return &model.Program{
		Revision: version.ID, Renderer: version.Program, Policy: version.Policy(), PolicyFor: version.PolicyFor,
		Content: func() ([]byte, error) { return json.Marshal(stored{Newest: version.Encoded}) },
	}
}

// milder deletes on a held cluster only what both the spec and that cluster's revision would.
func milder(newest, held *rollout.Revision) *model.Program {
	return &model.Program{
		Revision: newest.ID + held.ID, Renderer: newest.Program, Policy: newest.Policy(),
		Content: func() ([]byte, error) { return json.Marshal(stored{newest.Encoded, held.Encoded}) },
		PolicyFor: func(key model.Key, at model.Surroundings) model.Policy {
			policy, earlier := newest.PolicyFor(key, at), held.PolicyFor(key, at).OnRemove
			if policy.OnRemove == v1alpha1.OnRemoveDelete || earlier == v1alpha1.OnRemoveRelease {
				policy.OnRemove = earlier
			}
			return policy
		},
	}
}

// Load undoes a program's Content.
func Load(content []byte) (*model.Program, error) {
	var parts stored
	if json.Unmarshal(content, &parts) != nil {
		return nil, errors.New("it is damaged")
	}
	newest, err := rollout.ReadRevision("", parts.Newest)
	if err != nil {
		return nil, err
	}
	if parts.Held == nil {
		return programOf(newest), nil
	}
	held, err := rollout.ReadRevision("", parts.Held)
	if err != nil {
		return nil, err
	}
	return milder(newest, held), nil
}
