// Package guard compiles rules into ValidatingAdmissionPolicies and their bindings.
//
// Policies compare the values of the old and new object and never rely on managedFields to show a change. They use no
// parameters, and text enters their CEL only through cel.Text.
//
// It touches no server or file.
package guard
