package model

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
)

// Releases is how far an owner's charts are on one cluster. It is not changed once an engine has it.
type Releases struct {
	// Edition changes whenever the renderer or the holds do.
	Edition int
	// Kinds are all that the releases have or are about to have, so that none of them is forgotten.
	Kinds []schema.GroupKind
	// Unread means that the stored results are being read, and Unknown that some cannot be. Incomplete is also set
	// while some release lacks its newest result: what is not rendered may still be wanted.
	Unread, Unknown, Incomplete bool
	// Coming are objects that are not rendered yet and must stay. A key with only a namespace stands for all that is in it.
	Coming sets.Set[Key]
	// Hooked are the objects whose deletion waits for a release's pre-delete hooks.
	Hooked sets.Set[Key]
	// LeftBehind are the secret values that leaving releases may have put in their objects, for those that have no fingerprints yet.
	LeftBehind map[Key]Hidden

	// Busy is true while a render or a request runs. WaitingFor names what else is to come.
	Busy       bool
	WaitingFor string
	Problems   []v1alpha1.Problem
	// Unrecorded are the kinds that must be in the inventory before the work goes on.
	Unrecorded []schema.GroupKind
	// Foreseen is what a preview would do besides placing objects.
	Foreseen []Change
}

// Standing is how far an engine is with some of an owner's objects.
type Standing struct {
	// Settled is false while the engine has yet to look at any of them. The rest then means nothing.
	Settled bool
	// Left counts those that the owner still has or wants, Wanted those that it wants, Synced those of them
	// that are in sync, and Hooked those whose deletion waits only for hooks.
	Left, Wanted, Synced, Hooked int
}
