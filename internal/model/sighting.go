package model

import "github.com/tenure/tenure/api/v1alpha1"

// Interest is how much of a live object a renderer reads.
type Interest uint8

// The interests.
const (
	NoInterest Interest = iota
	InReadiness
	InContent
)

// Sighting is a live object that is ready, or a Ref that exists.
type Sighting struct {
	// Content is nil unless it is of interest and the object is there: a Job may have run and gone.
	Content         map[string]any
	ResourceVersion string
}

// UnknownMark stands for a value that is not known yet.
const UnknownMark = "(known after apply)"

// Outputs are what a rendering says besides its objects.
type Outputs struct {
	// Values lacks those that are not known, and has JSON's null for those that are absent.
	Values v1alpha1.Outputs
	// Fault says why the first of them is not known.
	Fault *Fault
}

// Announcing is a Rendering that has outputs. They are ready once Once has returned.
type Announcing interface{ Outputs() Outputs }
