// Package status reads the status of owners and members with the caller's rights, for tenure status and tenure ui.
// It never decodes a spec, which may hold a Secret.
//
// It writes nothing.
package status
