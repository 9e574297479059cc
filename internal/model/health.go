package model

import "github.com/tenure/tenure/api/v1alpha1"

// Sickness is why an object is not healthy. The zero value is health.
type Sickness struct {
	Why string
	// Failed is false while it may only need more time.
	Failed bool
}

// Judge tells the health of objects of one kind. Equal judges are equal values.
type Judge interface {
	Judge(live map[string]any) Sickness
}

// Health is what a Report says of the objects that are in sync and not healthy.
type Health struct {
	// First describes one of them, and HasFailed whether that one has failed. None has if it has not.
	First     string `json:"first,omitempty"`
	HasFailed bool   `json:"hasFailed,omitempty"`
	// Failures counts those that have failed and whose policy does not make that a problem. Listed are the first.
	Failures int32              `json:"failures,omitempty"`
	Listed   []v1alpha1.Problem `json:"listed,omitempty"`
}
