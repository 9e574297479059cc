package model

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/internal/model/marks"
)

// Assignment is what one owner wants on one cluster. It is plain data, so it can be compared, logged and stored.
// No field is omitzero, which tells an empty list from none: its digest would change on the way through JSON.
type Assignment struct {
	Owner      marks.Owner `json:"owner"`
	Generation int64       `json:"generation,omitempty"`
	// Revision names the Program. Unless Places is set, only its policies count.
	Revision string `json:"revision"`
	Places   bool   `json:"places,omitempty"`
	// Cluster and Tenants are the facts to render it with.
	Cluster Target  `json:"cluster"`
	Tenants Tenants `json:"tenants"`

	Suspended     bool `json:"suspended,omitempty"`
	WatchesHealth bool `json:"watchesHealth,omitempty"`
	// Tenant, if set, names whom the owner shares its limits with.
	Tenant     string     `json:"tenant,omitempty"`
	Actor      Actor      `json:"actor"`
	Succession Succession `json:"succession"`
	Removal    Removal    `json:"removal"`
	Order      Order      `json:"order"`
	Record     Record     `json:"record"`
}

// Actor is an account that makes every request about an object, so that caches only say when. With no User it is Tenure itself.
type Actor struct {
	User string `json:"user"`
	// Owners are the IDs of those whose objects the guard lets it write.
	Owners []string `json:"owners"`
	// Deleting has what it may not remove released instead. Evicted does the same for what the policy would keep.
	Deleting bool `json:"deleting,omitempty"`
	Evicted  bool `json:"evicted,omitempty"`
}

// Succession is an owner's place among renames.
type Succession struct {
	// Possible is true for the kinds that have spec.replaces.
	Possible bool `json:"possible,omitempty"`
	// Replaces are the owners whose objects this one takes; Successors are those that replace it.
	Replaces   []marks.Owner `json:"replaces,omitempty"`
	Successors []marks.Owner `json:"successors,omitempty"`
	// Held means that a newer revision is yet to come here, so what the owner will want is not known.
	Held bool `json:"held,omitempty"`
}

// Order is an owner's place among those that depend on each other.
type Order struct {
	// After must be in sync and healthy here before anything is created or changed.
	After []Dependency `json:"after,omitempty"`
	// Dependent names one that is still on a cluster that this owner leaves, so that nothing is removed yet.
	Dependent string `json:"dependent,omitempty"`
	// Behind means that the program is not yet what the spec asks for, so that no other owner may count on it.
	Behind bool `json:"behind,omitempty"`
}

// Dependency is an owner as of one generation.
type Dependency struct {
	Owner      marks.Owner `json:"owner"`
	Generation int64       `json:"generation,omitempty"`
}

// Removal governs the objects that are no longer wanted.
type Removal struct {
	// Kinds are those in which the owner may have objects here, and that are not rendered.
	Kinds []schema.GroupKind `json:"kinds,omitempty"`
	// Gated has each deletion wait until it is permitted.
	Gated bool `json:"gated,omitempty"`
	// Last has removals wait until all else is in sync, since it may still refer to them.
	Last bool `json:"last,omitempty"`
	// PolicyUnknown, if set, says why nothing may be removed.
	PolicyUnknown string `json:"policyUnknown,omitempty"`
}

// Record is what the owner's controller knows of earlier work. It has nothing rendered again.
type Record struct {
	HasInventory bool `json:"hasInventory,omitempty"`
	// Ran are the Jobs that have run. Once an engine has the owner, it knows better.
	Ran []string `json:"ran,omitempty"`
	// Unheard asks for a Report even if there is no news.
	Unheard bool `json:"-"`
	// Sender is the leader that planned it, if it goes to another replica.
	Sender string `json:"sender,omitempty"`
	// Permitted lets the deletions go ahead that a Report gave this digest.
	Permitted string `json:"permitted,omitempty"`
}

// Tenants are those that a renderer can see.
type Tenants struct {
	Digest string            `json:"digest"`
	ByName map[string]Target `json:"byName,omitempty"`
}

// NewTenants keeps the map, which must not be changed afterwards.
func NewTenants(byName map[string]Target) Tenants { return Tenants{Digest(nil, byName), byName} }

// Digest is equal for assignments that ask for the same work.
func (a Assignment) Digest() string {
	a.Generation, a.Record, a.Tenants.ByName = 0, Record{}, nil
	return Digest(nil, a)
}

// Digest hashes plain values. Content that may be secret needs a key.
func Digest(key []byte, values ...any) string {
	encoded, _ := json.Marshal(values) // Plain values always marshal.
	return marks.KeyedHash(key, encoded)
}
