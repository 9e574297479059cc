package release

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/render/placement"
)

// Users' hubs hold records in this form. Add to the text; never change it.
const storedState = `{"owner":{"Kind":"Placement","Namespace":"","Name":"p"},"namespace":"n","name":"r","perNamespace":true,"clusterID":"u",` +
	`"placed":{"id":"a","inputs":"i","revision":1,"after":"post-install"},"next":{"id":"b","inputs":"j","revision":2,"upgrade":true,"before":"pre-upgrade"},` +
	`"installed":true,"adopted":true,"adopting":true,"retiresHelm":true,"helmHooks":" Job/a ","deleting":true,` +
	`"run":{"event":"pre-upgrade","token":"t","done":1,"failure":"f","failedUnder":"v","kept":true}}`

func TestStoredRecordStillOpens(t *testing.T) {
	var stored state
	if err := json.Unmarshal([]byte(storedState), &stored); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(stored); err != nil || string(again) != storedState {
		t.Errorf("it was read as %s, %v", again, err)
	}
}

// Another name would lose each record, and other inputs would upgrade each release.
func TestRecordsKeepTheirNamesAndInputs(t *testing.T) {
	w := &worker{installer: &installer{Workshop: engine.Workshop{Options: engine.Options{Name: "eu", Guard: guard.Settings{Hub: "id"}}}}}
	name := w.newRelease(types.NamespacedName{Namespace: "n", Name: "r"}).record.Name
	inputs := inputsOf(&placement.Release{Chart: &placement.Chart{Archive: []byte("a")}, Content: "c", Values: map[string]any{"a": 1.0}})
	if have := name + " " + inputs; have != "release-6f3923103cc22a4872efa82615e11410 81d948dfc7a6cd67cef15dd6a0579fd6" {
		t.Errorf("they are %s", have)
	}
}
