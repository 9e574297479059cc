package plan

import (
	"strings"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
)

// Result is a whole plan. Its JSON is the output of tenure plan -o json.
type Result struct {
	Changes []Change `json:"changes"`
	// Summary counts changes by action, and the objects that are unchanged.
	Summary map[Action]int `json:"summary"`
	Notes   []string       `json:"notes"`
	// Settings are the changes to Tenure's own resources, such as to a policy or a stage. The summary does not count them.
	Settings []Change `json:"settings,omitempty"`
	// Warnings are about what is probably a mistake, and Unknown says what the plan cannot tell.
	Warnings []string `json:"warnings,omitempty"`
	Unknown  []string `json:"unknown,omitempty"`
	// Picks has an entry for each owner that has a pick.
	Picks []Pick `json:"picks,omitempty"`
}

// Action is what would happen to an object.
type Action string

// The actions. An Error means that the files are wrong, or that part of the plan could not be made.
const (
	Create   Action = "create"
	Update   Action = "change"
	Recreate Action = "recreate"
	Adopt    Action = "adopt"
	Release  Action = "release"
	Delete   Action = "delete"
	// Run is for a chart's hook. The summary has it only if there is one.
	Run       Action = "run"
	Blocked   Action = "blocked"
	Error     Action = "error"
	Unchanged Action = "unchanged"
)

var actions = map[model.Verb]Action{
	model.Create: Create, model.Update: Update, model.Repair: Update, model.Recreate: Recreate, model.Clear: Recreate,
	model.Lock: Update, model.Run: Run,
	model.Adopt: Adopt, model.Release: Release, model.Delete: Delete, model.Flag: Blocked,
}

// Change is about one object, or with no kind about a whole cluster or owner.
type Change struct {
	Owner      string          `json:"owner"`
	Action     Action          `json:"action"`
	Cluster    string          `json:"cluster,omitempty"`
	APIVersion string          `json:"apiVersion,omitempty"`
	Kind       string          `json:"kind,omitempty"`
	Namespace  string          `json:"namespace,omitempty"`
	Name       string          `json:"name,omitempty"`
	Reason     v1alpha1.Reason `json:"reason,omitempty"`
	Message    string          `json:"message,omitempty"`
	Diffs      []v1alpha1.Diff `json:"diffs,omitempty"`
}

// isUnread is true for a part of the plan that could not be made.
func (c Change) isUnread() bool {
	return c.Reason == v1alpha1.ReasonUnreachable || c.Reason == v1alpha1.ReasonForbidden && c.Kind != "" && c.Name == ""
}

// IsEmpty is true if applying the files is known to change nothing.
func (r *Result) IsEmpty() bool { return len(r.Changes)+len(r.Settings)+len(r.Unknown) == 0 }

// Failure words a change as an error.
func (c Change) Failure() string {
	return strings.TrimSuffix(c.Owner+": "+words.Subject(c.Kind, c.Namespace, c.Name, c.Cluster), ": ") + ": " + c.Message
}
