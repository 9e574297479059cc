// Package render has what all renderers share: templates, selections, and the form in which a manifest is compared.
//
// Expressions are compiled once and yield values, never YAML text. A fault stays with the object that it is in. No
// fault quotes anything from a Secret.
//
// It touches no server or file. Nor does any package below it: they know of a cluster only what model.Cluster says.
package render
