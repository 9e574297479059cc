package compare

import (
	"encoding/json"
	"slices"

	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
)

// Cause is why a field counts as different.
type Cause int

const (
	// Declared is a field that the manifest has, or had when it was last applied.
	Declared Cause = iota
	// Unwanted is an undeclared field at an authoritative path.
	Unwanted
	// Added is any other undeclared field. It is reported and never removed.
	Added
)

// Difference is one field that is not as it should be. A nil value is an absent one.
type Difference struct {
	Path       fieldpath.Path
	Cause      Cause
	Want, Have any
	elements   smd.Path
}

// Differences are in the order of their paths.
type Differences []Difference

// Has reports whether some difference has one of the causes.
func (d Differences) Has(causes ...Cause) bool {
	return slices.ContainsFunc(d, func(difference Difference) bool { return slices.Contains(causes, difference.Cause) })
}

// Fingerprint is equal for equal differences.
func (d Difference) Fingerprint() string {
	encoded, _ := json.Marshal([]any{d.Path, d.Want, d.Have}) // The values came from JSON.
	return marks.Hash(encoded)
}

// Confirm splits the differences by what a dry run of the projected object returned: the real ones,
// with the values that the server would store, and those that are only its defaults and rewriting.
func (d Differences) Confirm(dryRun map[string]any) (confirmed, harmless Differences) {
	for _, difference := range d {
		stored := difference.Path.First(dryRun)
		if equal(stored, difference.Have) {
			harmless = append(harmless, difference)
			continue
		}
		difference.Want = stored
		confirmed = append(confirmed, difference.narrow()...)
	}
	return confirmed, harmless
}

// narrow splits a difference between two maps into the fields that differ.
func (d Difference) narrow() Differences {
	want, wantIsMap := d.Want.(map[string]any)
	have, haveIsMap := d.Have.(map[string]any)
	if !haveIsMap || !wantIsMap && (d.Want != nil || len(have) == 0 || d.Path[len(d.Path)-1].InList) {
		return Differences{d}
	}
	var fields Differences
	for _, name := range fieldNames(want, have) {
		if !equal(want[name], have[name]) {
			field := Difference{Path: d.Path.Then(fieldpath.Step{Field: name}), Cause: d.Cause, Want: want[name], Have: have[name]}
			fields = append(fields, field.narrow()...)
		}
	}
	return fields
}
