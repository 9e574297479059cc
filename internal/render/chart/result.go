package chart

import (
	"slices"
	"unique"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model"
)

// Result is what a chart yields for one release. Its JSON is stored, so later releases must read it.
type Result struct {
	Objects []Object `json:"objects,omitempty"`
	// Hooks are in the order in which they run.
	Hooks []Hook `json:"hooks,omitempty"`
	// Kubernetes is the minor version that it was made for. Absent are the APIs that the chart names and that were not served.
	Kubernetes string   `json:"kubernetes"`
	Absent     []string `json:"absent,omitempty"`
	// Hidden are the secret values that went into it.
	Hidden model.Hidden `json:"hidden,omitempty"`
}

// Object is one manifest.
type Object struct {
	// File is the one in the chart that it came from.
	File       string `json:"file"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Namespace is the release's unless the manifest names one. It means nothing for a cluster-scoped kind.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// IsEarly marks what is in crds/. Kept objects outlive the release.
	IsEarly bool `json:"early,omitempty"`
	IsKept  bool `json:"kept,omitempty"`
	// Content has no namespace.
	Content Content `json:"content"`
}

// GroupVersionKind is the object's, as it was written.
func (o Object) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
}

// Key has a namespace whether or not the kind does.
func (o Object) Key() model.Key {
	return model.Key{GroupKind: o.GroupVersionKind().GroupKind(), Namespace: o.Namespace, Name: o.Name}
}

// Content is JSON that is held once, however many clusters get it.
type Content struct{ unique.Handle[string] }

// MarshalJSON returns the content itself.
func (c Content) MarshalJSON() ([]byte, error) { return []byte(c.Value()), nil }

// UnmarshalJSON keeps the text.
func (c *Content) UnmarshalJSON(text []byte) error {
	c.Handle = unique.Make(string(text))
	return nil
}

// Event is a moment in a release's life at which hooks run.
type Event string

// The events. Tenure runs no test hooks, and a step back is an upgrade.
const (
	PreInstall  Event = "pre-install"
	PostInstall Event = "post-install"
	PreUpgrade  Event = "pre-upgrade"
	PostUpgrade Event = "post-upgrade"
	PreDelete   Event = "pre-delete"
	PostDelete  Event = "post-delete"
)

// The deletion policies of a hook.
const (
	BeforeCreation = "before-hook-creation"
	OnSuccess      = "hook-succeeded"
	OnFailure      = "hook-failed"
)

// Hook is an object that is created at some events, and is otherwise no part of the release.
type Hook struct {
	Object  `json:",inline"`
	Events  []Event  `json:"events"`
	Deleted []string `json:"deleted"`
}

// HooksAt returns those of any of some events.
func (r *Result) HooksAt(events ...Event) []Hook {
	return slices.DeleteFunc(slices.Clone(r.Hooks), func(hook Hook) bool {
		return !slices.ContainsFunc(events, func(event Event) bool { return slices.Contains(hook.Events, event) })
	})
}

// Capabilities are what a chart may know of a cluster.
type Capabilities struct {
	// Version is as the server gives it, and Minor is such as 1.34.
	Version, Minor string
	// APIs are each GROUP/VERSION, and each GROUP/VERSION/KIND.
	APIs []string
}

// Fits is false once the cluster has another version, or an API that the chart may be waiting for.
func (r *Result) Fits(cluster Capabilities) bool {
	return r.Kubernetes == cluster.Minor && !slices.ContainsFunc(r.Absent, func(api string) bool { return slices.Contains(cluster.APIs, api) })
}
