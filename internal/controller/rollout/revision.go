package rollout

import (
	"bytes"
	"errors"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render/placement"
)

// Revision is one version of an owner's spec and sources.
type Revision struct {
	ID string
	*placement.Program
	// Encoded is the JSON of its placement.Input.
	Encoded []byte
	// MentionsTenants is false if no Tenant can bear on it.
	MentionsTenants bool
}

// NewRevision compiles a revision. Its ID is keyed, since it shows in status and the content may be secret.
func NewRevision(hashKey []byte, input placement.Input) (*Revision, error) {
	encoded, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	return ReadRevision(marks.KeyedHash(hashKey, encoded)[:12], encoded)
}

// ReadRevision compiles one that was stored.
func ReadRevision(id string, encoded []byte) (*Revision, error) {
	var input placement.Input
	if json.Unmarshal(encoded, &input) != nil || len(input.Sources) != len(input.Content.Copy) {
		return nil, errors.New("it is damaged")
	}
	return &Revision{ID: id, Program: placement.Compile(input), Encoded: encoded, MentionsTenants: bytes.Contains(encoded, []byte("tenant"))}, nil
}
