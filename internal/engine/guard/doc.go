// Package guard compiles rules into ValidatingAdmissionPolicies and their bindings, without I/O.
//
// Policies compare the values of the old and new object and never rely on managedFields to show a
// change. They use no parameters, and text enters their CEL only through fieldpath.Literal.
package guard
